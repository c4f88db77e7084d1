#!/bin/sh
# enter SERVER: runs the SSH command, with the stubs and with the folder of the server's present boot.
status=0
env -i "PATH=${0%/*}/bin" "SERVER=$1" "HOME=$1/$(cat "$1/home")" sh -c "cd && $SSH_ORIGINAL_COMMAND" || status=$?
printf '%s\0' "$SSH_ORIGINAL_COMMAND" >>"$1/commands"
# Time for a test to kill the driver before it has the answer.
[ ! -e "$1/slow" ] || sleep 0.03
exit $status
