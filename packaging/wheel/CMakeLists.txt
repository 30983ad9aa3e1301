# Puts a finished bundle into the wheel, in place of the programs that pip would build.
cmake_minimum_required(VERSION 3.25)
project(QuantLensWheel NONE)
install(DIRECTORY ${BUNDLE}/ DESTINATION . USE_SOURCE_PERMISSIONS)
