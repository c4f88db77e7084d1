#!/bin/sh
# The rescue system's commands, each by the name that it is called by. A disk is a folder, named by its WWN.
set -eu
fail() { echo "$1" >&2 && exit 1; }
wwn_of() { grep "^$1 " "$SERVER/names" | { read -r _ wwn && echo "$wwn"; }; }
wipe() {
    wwn=$(wwn_of "$1") || fail "there is no disk $1"
    rm -rf "${SERVER:?}/disks/$wwn" && mkdir "$SERVER/disks/$wwn"
}

install() {
    if [ "$1 $2 $4" != "-a -c -x" ] || [ -z "$TERM" ]; then fail "usage: installimage -a -c CONFIG -x SCRIPT"; fi
    read -r key && [ "$key" = x ] || sleep 20
    echo >>"$SERVER/installs"
    while [ -e "$SERVER/hold" ] && [ -d "$HOME" ]; do sleep 0.05; done
    [ ! -e "$SERVER/fail" ] || fail "An error occurred while installing the new system!"
    drives='' count=0 raid='' esps=0 image=''
    while read -r word first rest; do
        case $word in
        "DRIVE$((count + 1))") drives="$drives $first" count=$((count + 1)) ;;
        SWRAID) raid=$first ;;
        PART) [ "$first" != /boot/efi ] || esps=$((esps + 1)) ;;
        IMAGE) image=$first$rest ;;
        HOSTNAME) echo "$first" >"$HOME/hostname" ;;
        SWRAIDLEVEL | LV | SUBVOL | TAKE_OVER_RESCUE_SYSTEM_SSH_PUBLIC_KEYS) ;;
        *) fail "an editor opens, for $word" ;;
        esac
    done <"$3"
    [ -d /sys/firmware/efi ] && wanted=1 || wanted=0
    if [ "$esps" != "$wanted" ] || [ "$raid" != $((count > 1)) ] || [ ! -f "$image" ]; then fail "an editor opens"; fi
    [ -d "$HOME" ] || exit 1
    for drive in $drives; do
        wipe "$drive"
        cp "$3" "$SERVER/disks/$wwn/config"
        mkdir "$SERVER/disks/$wwn/etc" && echo 'root:rescue-hash:1::::::' >"$SERVER/disks/$wwn/etc/shadow"
        FERRULE_ROOT=$SERVER/disks/$wwn "$5" || true
    done
}

case ${0##*/} in
hostname) cat "$HOME/hostname" 2>/dev/null || echo rescue ;;
reboot) : >"$HOME/rebooting" ;;
ip) cat "$SERVER/ip.json" ;;
lscpu) printf 'Architecture:  x86_64\nCPU(s):  12\nOn-line CPU(s) list:  0-11\n  Model name:  AMD Ryzen 5 3600\n    Flags:  fpu avx2\n' ;;
lsmem) printf 'Memory block size:  134217728\nTotal online memory:  68719476736\n' ;;
lsblk)
    for last; do :; done
    case $1 in
    --json) cat "$SERVER/lsblk.json" ;;
    --nodeps) cat "$SERVER/names" ;;
    *) printf '%s disk\n%sp1 part\n' "$last" "$last" ;;
    esac
    ;;
wipefs) wipe "${3%p1}" ;;
installimage) install "$@" ;;
curl)
    for last; do :; done
    case $(cat "$last") in
    'url = "http://127.0.0.1:'*) exec /usr/bin/curl "$@" ;;
    *) fail "curl: a mock server reaches only loopback" ;;
    esac
    ;;
esac
