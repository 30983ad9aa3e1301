#!/usr/bin/env bash
# prove.sh WHAT CACHE NAME: tries a package from build/ where nothing of this machine can help it. NAME is
# quantlens-VERSION. Called by ./dev prove; screenshots go to build/proofs.
set -euo pipefail

cache=$2
name=$3
in_root=$PWD/packaging/in-root.sh
pictures=$PWD/build/proofs
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
# As users name their folders.
odd="$work/my tools 量化"
mkdir -p "$pictures" "$odd"

# Makes $root a fresh copy of a bare Debian.
make_root() {
  local bare=$cache/roots/$1
  if [[ ! -d $bare ]]; then
    rm -rf --one-file-system "$bare.partial"
    mkdir -p "$bare.partial"
    unshare --mount debootstrap --variant=minbase "$1" "$bare.partial" "${DEBIAN_MIRROR:-http://deb.debian.org/debian}" >/dev/null
    mv "$bare.partial" "$bare"
  fi
  root=$work/$1
  cp -a "$bare" "$root"
  cp /etc/hosts /etc/resolv.conf "$root/etc"
}

install_in_root() {
  "$in_root" "$root" apt-get update -qq
  "$in_root" "$root" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# Holds the command that the arguments start against the corpus.
check_corpus() {
  printf '#!/usr/bin/env bash\nexec %s "$@"\n' "${*@Q}" >"$work/command"
  chmod +x "$work/command"
  TMPDIR=$odd "$(./dev python checkers)/python" ../shared/bin/check-corpus "$work/command" | grep -v '^ok'
}

prove_bundle() {
  local bin=$odd/$name-linux-x86_64/bin suite
  tar -C "$odd" -xf "build/$name-linux-x86_64.tar.xz"
  SHARED=$(printf '%s\n' "$odd" "$pictures" "$(realpath ../shared)")
  export SHARED
  for suite in bullseye trixie; do
    echo "In a bare $suite:"
    make_root $suite
    check_corpus "$in_root" "$root" "$bin/quantlens-cli"
    "$in_root" "$root" "$bin/quantlens" --example --page graphs --screenshot "$pictures/$suite-offscreen.png"
    install_in_root xvfb xauth
    "$in_root" "$root" QT_QPA_PLATFORM=xcb xvfb-run -a -s '-screen 0 1600x1000x24' "$bin/quantlens" --example \
      --language zh_CN --screenshot "$pictures/$suite-x11.png"
  done
  # Its libraries are far newer than Debian's, so the project's tests run against them too.
  bin=$(dirname "$(sed -n 's/^CMAKE_COMMAND:INTERNAL=//p' build-bundle/CMakeCache.txt)")
  "$bin/cmake" --build build-bundle -j "$(nproc)" --target tests
  "$bin/ctest" --test-dir build-bundle -j "$(nproc)" --output-on-failure --no-tests=error
}

# Tests what pip makes of its argument, in a fresh environment and outside the checkout.
prove_module() {
  /usr/bin/python3 -m venv "$odd/python"
  "$odd/python/bin/python" -m pip install --quiet "$1" -r tools/requirements/module.txt
  cp -r --parents tests/python resources/example "$odd"
  cd "$odd"
  python/bin/quantlens-cli --version
  python/bin/python -m pytest -q tests/python
}

prove_windows() {
  local bin=$odd/$name-windows-x86_64/bin
  export WINEPREFIX=$cache/windows/wine WINEDEBUG=-all LC_ALL=C.UTF-8 QUANTLENS_WINDOWS_PREFIX=$cache/windows/prefix
  unzip -q -d "$odd" "build/$name-windows-x86_64.zip"
  # Wine keeps the display of its first program.
  xvfb-run -a -s '-screen 0 1600x1000x24' sh -c '"$@" && wineserver --wait' - wine "$bin/quantlens.exe" \
    "$bin"/../share/quantlens/example/{float.onnx,quantized.onnx,inputs.npz} --page graphs --screenshot "$pictures/windows.png"
  wineserver --persistent=60
  check_corpus env "WINEPREFIX=$WINEPREFIX" WINEDEBUG=-all LC_ALL=C.UTF-8 wine "$bin/quantlens-cli.exe"
  cmake --build build-windows --target tests
  WINEPATH=$bin QT_PLUGIN_PATH=$bin/../plugins ctest --test-dir build-windows -j "$(nproc)" --output-on-failure --no-tests=error
}

prove_source() {
  make_root trixie
  mkdir "$root/quantlens"
  git archive HEAD | tar -C "$root/quantlens" -x
  # Its compiler's cache is kept, so that a second try is quick.
  mkdir -p "$cache/roots/cache"
  SHARED=$cache/roots/cache "$in_root" "$root" "XDG_CACHE_HOME=$cache/roots/cache" sh -c 'cd /quantlens && ./dev run && ./dev test'
}

case $1 in
  bundle | windows | source) "prove_$1" ;;
  wheel) prove_module "$PWD/build/$name-py3-none-manylinux_2_28_x86_64.whl" ;;
  pip) prove_module "git+file://$PWD" ;;
  *) echo "There is nothing called $1 to prove." >&2 && exit 2 ;;
esac
