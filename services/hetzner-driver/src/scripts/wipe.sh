# shellcheck shell=sh
# Wipes the signatures of the disks whose WWNs are on standard input.
set -eu
# The rescue system assembles old arrays and volumes, which keep their disks busy.
vgchange --activate n </dev/null >/dev/null 2>&1 || true
mdadm --stop --scan </dev/null >/dev/null 2>&1 || true
while read -r wwn; do
    disk=$(find_disk "$wwn")
    [ -n "$disk" ] || continue
    # The partitions first: without the table they could not be found.
    parts=$(lsblk --list --noheadings --paths --output NAME,TYPE "$disk")
    echo "$parts" | while read -r name type; do
        [ "$type" != part ] || wipefs --all --force "$name" </dev/null
    done
    wipefs --all --force "$disk" </dev/null
done
