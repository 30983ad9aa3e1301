#!/usr/bin/env bash
# add-shared-files.sh FOLDER SOURCES PACKAGE...: what the Linux bundle and the Windows zip both carry, with the licences of
# the Debian source packages that went into them.
set -euo pipefail

root=$(dirname "$0")/..
share=$1/share/quantlens
mkdir -p "$share"/{fonts,example,translations} "$1/licenses"
printf '[Paths]\nPrefix = ..\nPlugins = plugins\nTranslations = share/quantlens/translations\n' >"$1/bin/qt.conf"

cp -r "$root"/{README.md,LICENSE,docs} "$1"
cp "$root"/resources/example/*.{onnx,npz} "$share/example"
cp /usr/share/fonts/opentype/inter/Inter-{Regular,Medium,SemiBold,Bold}.otf /usr/share/fonts/truetype/wqy/wqy-microhei.ttc "$share/fonts"
for catalogue in "$root"/translations/*.po; do
  language=$(basename "$catalogue" .po)
  cp "/usr/share/qt6/translations/qtbase_$language.qm" "$share/translations"
done

install -D -m 644 "$root/packaging/debian/copyright" "$1/licenses/quantlens/copyright"
for package in fonts-inter fonts-wqy-microhei qt6-translations-l10n; do
  install -D -m 644 "/usr/share/doc/$package/copyright" "$1/licenses/$package/copyright"
done
for package in "${@:3}"; do
  install -D -m 644 "$2/$package/debian/copyright" "$1/licenses/$package/copyright"
  head -n 1 "$2/$package/debian/changelog" | cut -d ' ' -f 1,2 | sed 's/$/, from Debian/' >>"$1/licenses/versions.txt"
done
# Debian's copyright files refer to these.
cp -rL /usr/share/common-licenses "$1/licenses"
