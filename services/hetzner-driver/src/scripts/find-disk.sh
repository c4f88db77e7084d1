# shellcheck shell=sh
# find_disk WWN: prints the name that the disk has now, or nothing. Fails if two have that WWN.
find_disk() {
    disks=$(lsblk --nodeps --noheadings --paths --output NAME,WWN) || return
    found=$(echo "$disks" | while read -r name own; do [ "$own" != "$1" ] || echo "$name"; done)
    case $found in
    *[[:space:]]*) echo "several disks have the wwn $1" >&2 && return 1 ;;
    *) echo "$found" ;;
    esac
}
