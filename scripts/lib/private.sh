# shellcheck shell=bash
# For recordings that are to be committed, and so must tell nothing of this machine: the program runs
# in /tmp/demo, in namespaces of its own, as a user who sees no other process. Source setup.sh first.

# That is nobody: ART wants a user who has a name.
DEMO_USER=65534

# set_up_demo FRAMEPERF: makes /tmp/demo, until the script ends.
set_up_demo() {
    ((EUID == 0)) || fail "run this as root, for the namespaces"
    (($(</proc/sys/kernel/perf_event_paranoid) == 2)) ||
        fail "kernel.perf_event_paranoid must be 2, or the recording would name other processes"
    mkdir /tmp/demo || fail "move /tmp/demo out of the way"
    trap 'rm -rf /tmp/demo' EXIT
    # Cuts the kernel's release to its version.
    gcc -shared -fPIC -x c - -o /tmp/demo/uname.so <<'END'
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>
int uname(struct utsname *names) {
    int result = (int)syscall(SYS_uname, names);
    names->release[strspn(names->release, "0123456789.")] = 0;
    return result;
}
END
    cp "$1" /tmp/demo/frameperf
    chown $DEMO_USER /tmp/demo
}

# With its own mappings hidden, the recorder stores no copy of the kernel's vdso. The priority keeps
# the other frames on time; with autogroups, it counts only in a session of its own.
# shellcheck disable=SC2016
prepare='hostname demo && mount --bind /dev/null /proc/$$/maps || exit
    echo -15 2>/dev/null >/proc/self/autogroup; exec nice -n -15 "$@"'
in_private() {
    setsid --wait unshare --uts --pid --fork --mount-proc sh -c "$prepare" sh \
        setpriv --reuid=$DEMO_USER --regid=$DEMO_USER --clear-groups env -i LD_PRELOAD=/tmp/demo/uname.so "$@"
}
