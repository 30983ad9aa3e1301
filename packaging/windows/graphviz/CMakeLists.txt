# Graphviz's dot as one library. Its own builds for Windows need Visual Studio and a dozen more libraries.
cmake_minimum_required(VERSION 3.25)
project(Dot C)
find_package(BISON REQUIRED)
find_package(FLEX REQUIRED)
set(lib ${SOURCES}/graphviz/lib)
set(here ${CMAKE_BINARY_DIR})

bison_target(graphs ${lib}/cgraph/grammar.y ${here}/grammar.c COMPILE_FLAGS "-p aag -Wnone")
flex_target(words ${lib}/cgraph/scan.l ${here}/scan.c COMPILE_FLAGS "-i -Paag")
bison_target(labels ${lib}/common/htmlparse.y ${here}/htmlparse.c COMPILE_FLAGS "-p html -Wnone")

set_source_files_properties(${here}/scan.c PROPERTIES COMPILE_DEFINITIONS "yylval=aaglval;yyerror=aagerror")
set_source_files_properties(${here}/grammar.c PROPERTIES COMPILE_DEFINITIONS yyin=aagin)

file(WRITE ${here}/config.h [[
#define HAVE_FCNTL_H
#define HAVE_UNISTD_H
#define HAVE_STRCASECMP
#define HAVE_STRNCASECMP
#define HAVE_VSNPRINTF
#define HAVE_CBRT
#define HAVE_INTPTR_T
#define DEFAULT_DPI 96
#define PACKAGE_VERSION "2.42"
#define GVLIBDIR ""
#define GVPLUGIN_CONFIG_FILE "config"
]])
file(WRITE ${here}/builddate.h "#define BUILDDATE \"\"\n")
# QuantLens only asks for places, so nothing is ever coloured, set in a font or read from an SVG file.
file(WRITE ${here}/colortbl.h [[static hsvrgbacolor_t color_lib[] = {{"black", 0, 0, 0, 0, 0, 0, 255}};]])
file(WRITE ${here}/ps_font_equiv.h [[{"Times-Roman", "Times", 0, 0, 0, 0, "serif", 0, 0}]])
file(WRITE ${here}/regex.h [[
typedef int regex_t;
typedef struct { int rm_so, rm_eo; } regmatch_t;
#define REG_EXTENDED 1
#define REG_NOSUB 2
#define regcomp(...) 1
#define regexec(...) 1
]])

file(GLOB sources ${lib}/cdt/*.c ${lib}/cgraph/*.c ${lib}/common/*.c ${lib}/dotgen/*.c ${lib}/gvc/*.c ${lib}/label/*.c
     ${lib}/pack/*.c ${lib}/pathplan/*.c ${lib}/xdot/*.c ${SOURCES}/graphviz/plugin/dot_layout/*.c)
list(FILTER sources EXCLUDE REGEX "(main.?|/ptest|tester|gen|casecmp|/cmpnd|/gvbuffstderr)[.]c$")
add_library(gvc SHARED ${sources} ${BISON_graphs_OUTPUTS} ${FLEX_words_OUTPUTS} ${BISON_labels_OUTPUTS})
foreach(folder cdt cgraph common dotgen fdpgen gvc label pack pathplan xdot)
  target_include_directories(gvc PRIVATE ${lib}/${folder})
endforeach()
target_include_directories(gvc BEFORE PRIVATE ${here} ${SOURCES}/graphviz)
# Its headers declare everything as coming from a DLL.
target_compile_options(gvc PRIVATE -w -fcommon "-D__declspec(x)=")

install(TARGETS gvc)
file(GLOB headers ${lib}/cdt/cdt.h ${lib}/cgraph/cgraph.h ${lib}/gvc/*.h ${lib}/pathplan/pathgeom.h)
foreach(name arith color geom textspan types usershape)
  list(APPEND headers ${lib}/common/${name}.h)
endforeach()
foreach(header ${headers})
  file(READ ${header} text)
  string(REPLACE "__declspec(dllimport)" "extern" text "${text}")
  cmake_path(GET header FILENAME name)
  file(WRITE ${here}/public/${name} "${text}")
endforeach()
install(DIRECTORY ${here}/public/ DESTINATION include/graphviz)
foreach(name libgvc libcgraph)
  file(WRITE ${here}/${name}.pc "Name: ${name}\nDescription: dot\nVersion: 2.42\n"
       "Cflags: -I${CMAKE_INSTALL_PREFIX}/include/graphviz\nLibs: -L${CMAKE_INSTALL_PREFIX}/lib -lgvc\n")
  install(FILES ${here}/${name}.pc DESTINATION lib/pkgconfig)
endforeach()
