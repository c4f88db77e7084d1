# shellcheck shell=sh
# Prints "running", "absent", or the end of the log of the install whose id is on standard input.
set -eu
read -r id
mkdir -p "$HOME/ferrule"
cd "$HOME/ferrule"
if ! flock --nonblock lock true; then
    echo running
elif [ -e "$id/log" ]; then
    tail -n 8 "$id/log"
else
    echo absent
fi
