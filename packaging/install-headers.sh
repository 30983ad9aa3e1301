#!/usr/bin/env bash
# install-headers.sh SOURCES PREFIX: the two libraries that are only headers, and have no install step for them.
set -euo pipefail

"$(dirname "$0")/debian-source.sh" "$1" trixie gemmlowp libkainjow-mustache
mkdir -p "$2/include/gemmlowp"
cp -r "$1"/gemmlowp/{fixedpoint,internal} "$2/include/gemmlowp"
install -D -m 644 "$1/libkainjow-mustache/mustache.hpp" "$2/include/kainjow/mustache.hpp"
