#!/usr/bin/env bash
# Packs a finished build into BUILD/quantlens_VERSION_ARCH.deb and checks it. Called by ./dev package.
set -euo pipefail
umask 022

packaging=$(cd "$(dirname "$0")" && pwd)
build=$(cd "$1" && pwd)
version=$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$build/CMakeCache.txt")
package=$build/quantlens_${version}_$(dpkg --print-architecture).deb

# dpkg's tools expect a source tree with a debian folder, and the files to pack in debian/tmp.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp -r "$packaging/debian" .
cat >debian/changelog <<END
quantlens ($version) bookworm; urgency=medium

  * QuantLens $version, built from source.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date -R -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}")
END

root=$work/debian/tmp
DESTDIR=$root cmake --install "$build" --prefix /usr >/dev/null
strip --remove-section=.comment --remove-section=.note "$root"/usr/bin/*
install -m 644 debian/changelog debian/copyright "$root/usr/share/doc/quantlens"
gzip -9n "$root/usr/share/doc/quantlens/changelog" "$root"/usr/share/man/man1/*

mkdir "$root/DEBIAN"
dpkg-shlibdeps --warnings=0 "$root"/usr/bin/*
dpkg-gencontrol
(cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
dpkg-deb --root-owner-group --build "$root" "$package" >/dev/null

desktop-file-validate "$root/usr/share/applications/quantlens.desktop"
appstreamcli validate --no-net "$root"/usr/share/metainfo/* >&2
lintian --allow-root --fail-on error,warning "$package"
echo "$package"
