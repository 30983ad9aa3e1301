#!/usr/bin/env bash
# build.sh CACHE JOBS FOLDER: cross-builds both programs, gathers them in FOLDER with all that they need, and zips that.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
prefix=$1/windows/prefix
build='build-windows'
folder=$3
export QUANTLENS_WINDOWS_PREFIX=$prefix

"$here/build-libraries.sh" "$1" "$2"
# Windows has no way to pick a function's vector unit at start-up, so the loops get what Windows 11 asks for.
CXXFLAGS=-march=x86-64-v2 cmake -S . -B $build -G Ninja --log-level=WARNING --toolchain "$here/toolchain.cmake" \
  -DQT_HOST_PATH="$1/windows/host" -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DQUANTLENS_DOT_PLUGIN="$prefix/lib/libgvc.dll.a" >/dev/null
cmake --build $build -j "$2"

rm -rf "$folder" "$folder.zip"
install -D -t "$folder/bin" $build/bin/quantlens{,-cli}.exe
for plugin in platforms/q{windows,offscreen} imageformats/q{gif,jpeg,svg,tiff,webp} iconengines/qsvgicon; do
  install -D "$prefix/plugins/$plugin.dll" "$folder/plugins/$plugin.dll"
done

# What is in none of these folders belongs to Windows.
homes=("$prefix/bin" /usr/x86_64-w64-mingw32/lib "$(dirname "$(x86_64-w64-mingw32-g++-posix -print-libgcc-file-name)")")
add_libraries_of() {
  local name home
  x86_64-w64-mingw32-strip "$1"
  for name in $(x86_64-w64-mingw32-objdump -p "$1" | sed -n 's/.*DLL Name: //p'); do
    for home in "${homes[@]}"; do
      [[ -e $home/$name && ! -e $folder/bin/$name ]] || continue
      install "$home/$name" "$folder/bin"
      add_libraries_of "$folder/bin/$name"
    done
  done
}
for file in "$folder"/bin/*.exe "$folder"/plugins/*/*.dll; do add_libraries_of "$file"; done

"$here/../add-shared-files.sh" "$folder" "$1/sources" qt6-{base,svg,imageformats} qcustomplot onednn protobuf onnx flatbuffers \
  graphviz libzip leveldb libsndfile libsamplerate fmtlib cli11 nlohmann-json3 gemmlowp libkainjow-mustache
for package in gcc-mingw-w64-base mingw-w64-common libz-mingw-w64; do
  install -D -m 644 "/usr/share/doc/$package/copyright" "$folder/licenses/$package/copyright"
done
(cd "$(dirname "$folder")" && zip -q -r -9 "$(basename "$folder").zip" "$(basename "$folder")")
du -h "$folder.zip"
