# shellcheck shell=sh
# Runs detached, in a folder with the install's files. Its last line of output says how it has ended.
set -eu
PATH=$PATH:/root/.oldroot/nfs/install
seconds=$(cat seconds) image=$(cat path)
untouched=". No disk was touched."
fail() { echo "$1$untouched" && exit 1; }
fetch() {
    curl --fail --silent --show-error --location --globoff --proto =http,https --max-time "$seconds" \
        --output "$2" --config "$1" || fail "cannot download $3"
}

if [ -s url ]; then
    mkdir -p download
    image=$PWD/download/$image
    fetch url "$image" "the image"
fi
[ -f "$image" ] || fail "the rescue system has no such image"

if [ -s checksum ]; then
    if grep -q : checksum; then fetch checksum sums "the checksum"; else cat checksum >sums; fi
    wanted=
    tr -d '\r' <sums >list && echo >>list
    while read -r sum name; do
        name=${name#\*}
        if [ -n "$sum" ] && { [ -z "$name" ] || [ "${name##*/}" = "${image##*/}" ]; }; then wanted=$sum; fi
    done <list
    case ${#wanted} in
    32) tool=md5sum ;;
    64) tool=sha256sum ;;
    128) tool=sha512sum ;;
    *) fail "the checksum file has no hash for ${image##*/}" ;;
    esac
    echo "$wanted  $image" | "$tool" --check --status || fail "the image does not match its checksum"
fi

number=0
while read -r wwn; do
    disk=$(find_disk "$wwn")
    [ -n "$disk" ] || fail "the disk with wwn $wwn is gone"
    echo "DRIVE$((number += 1)) $disk" >>config
done <wwns
{ cat settings && echo "IMAGE $image"; } >>config

untouched=
# It waits 20 s unless it reads an x, and meets a config that it dislikes with an editor.
echo x | TERM=xterm timeout --kill-after=60 "$seconds" \
    installimage -a -c "$PWD/config" -x "$PWD/post-install" >output 2>&1 9>&- || {
    status=$?
    tail -n 5 output
    [ "$status" != 124 ] || fail "installimage has not finished in $seconds s; see /root/debug.txt"
    fail "installimage has failed; see /root/debug.txt"
}
grep -q 'ferrule: seeded' output || { tail -n 5 output && fail "cloud-init has not been seeded"; }
echo "ferrule: installed"
