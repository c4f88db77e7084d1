# shellcheck shell=sh
# Starts an install, unless it has been started. Standard input has its id, and then a line for each file
# with its name and its content in base64.
set -eu
umask 077
read -r id
mkdir -p "$HOME/ferrule/$id"
cd "$HOME/ferrule/$id"
# The install inherits this lock, so there is never a second one.
exec 9>../lock
flock --nonblock 9 || exit 0
[ ! -e log ] || exit 0
while read -r name content; do
    echo "$content" | base64 -d >"$name"
done
# The last file says that none is cut short.
[ -s whole ]
chmod +x post-install
umask 022
setsid --fork sh install </dev/null >log 2>&1
