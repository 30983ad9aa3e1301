#!/usr/bin/env bash
# in-root.sh ROOT COMMAND...: runs a command in a system from debootstrap, with an empty environment. It sees the
# folders that SHARED lists, a line each, under their own paths. The mounts end with it.
set -euo pipefail

[[ ${IN_OWN_MOUNTS:-} ]] || IN_OWN_MOUNTS=yes exec unshare --mount "$0" "$@"
root=$1
while read -r folder; do
  mkdir -p "$root$folder"
  mount --rbind "$folder" "$root$folder"
done < <(printf '%s\n' /proc /dev ${SHARED:+"$SHARED"})
exec chroot "$root" env -i HOME=/root PATH=/usr/sbin:/usr/bin:/sbin:/bin "${@:2}"
