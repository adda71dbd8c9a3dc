# shellcheck shell=ksh
# What the stand-ins share. Sourcing this logs the call: the uid, the name and the arguments.

api='' root=''
# shellcheck source=/dev/null
. /rig/model
: "$root"
PATH=/system/bin:/rig/tools:/rig/bin

call="${USER_ID:?}	${0##*/}"
for word in "$@"; do call+="	$word"; done
print -r -- "$call" >>/rig/calls

fail() {
    print -r -- "$*" >&2
    exit 1
}

# become UID COMMAND...: replaces this process.
become() {
    typeset id=$1
    shift
    PATH=/system/bin exec /rig/bin/setpriv --reuid="$id" --regid="$id" --clear-groups "$@"
}

# For what Android's services do on a caller's behalf.
as_system() { (become 0 "$@"); }

# Sets uid, kind, folder, library and arguments, if the package is installed.
find_package() {
    uid='' kind='' folder=''
    [[ $1 != */* && -f /rig/packages/$1 ]] || return 1
    # shellcheck source=/dev/null
    . "/rig/packages/$1"
    : "$kind" "$folder"
}

# Prints the ids of the processes of the package that was last found.
app_processes() {
    /rig/tools/ps -A -o PID=,UID=,S= | while read -r pid owner state; do
        [[ $owner != "$uid" || $state == Z ]] || ! grep -qs app_process "/proc/$pid/maps" || echo "$pid"
    done
}

# enter_app PACKAGE COMMAND...: as the app's user, in its folder.
enter_app() {
    export HOME=/data/user/0/$1
    shift
    # shellcheck disable=SC2016 # for the inner shell
    become "$uid" /system/bin/sh -c 'cd && exec "$@"' run-as "$@"
}

is_old() { ((api < 23)); }
