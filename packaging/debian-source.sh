#!/usr/bin/env bash
# debian-source.sh FOLDER SUITE PACKAGE...: unpacks Debian's source packages, with Debian's patches, as FOLDER/PACKAGE.
# apt keeps its lists in FOLDER too, so the system's own sources stay as they are. DEBIAN_MIRROR names another mirror.
set -euo pipefail

lists=$1/apt-$2
mkdir -p "$lists/partial"
cd "$1"
echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] ${DEBIAN_MIRROR:-http://deb.debian.org/debian} $2 main" >"$lists.list"
apt=(apt-get -qq -o "Dir::Etc::SourceList=$lists.list" -o Dir::Etc::SourceParts=/dev/null
  -o "Dir::State::Lists=$lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= -o "APT::Sandbox::User=$(id -un)")
updated=false
work=$(mktemp -d -p "$PWD")
trap 'rm -rf "$work"' EXIT
for package in "${@:3}"; do
  [[ ! -d $package ]] || continue
  $updated || "${apt[@]}" update
  updated=true
  mkdir "$work/$package"
  # apt has held the files against the archive's signature.
  (cd "$work/$package" && "${apt[@]}" source --only-source --download-only "$package" >/dev/null &&
    dpkg-source -q --no-check -x ./*.dsc unpacked >/dev/null)
  mv "$work/$package/unpacked" "$package"
done
