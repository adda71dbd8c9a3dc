# shellcheck shell=bash
# What the scripts share. Sourcing this moves to the root of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit

say() { printf '==> %s\n' "$*" >&2; }

fail() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

has() { command -v "$1" >/dev/null; }

# Runs a command on CPU time that nothing else wants, so that it does not disturb a recording.
when_idle() { chrt --idle 0 "$@"; }

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Prints the missing packages of the given groups in packages.txt.
missing_packages() {
    local group package proof
    while read -r group package proof; do
        [[ -n $group && " $* " == *" $group "* ]] || continue
        case $proof in
            -) ! has dpkg-query || [[ $(dpkg-query -s "$package" 2>&1) == *' ok installed'* ]] ;;
            /*) [[ -e $proof ]] ;;
            *) has "$proof" ;;
        esac || echo "$package"
    done <scripts/lib/packages.txt
}

need_cargo() {
    has cargo || PATH+=":${CARGO_HOME:-$HOME/.cargo}/bin"
    has cargo || fail "cargo is missing; install Rust from https://rustup.rs"
}

# Makes sure of Linux, Rust, and the packages of the given groups.
set_up() {
    [[ $(uname -s) == Linux ]] || fail "this script records programs, which needs Linux"
    need_cargo

    local missing
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]} > 0)) || return 0
    has apt-get || fail "install your system's equivalents of these Debian packages: ${missing[*]}"
    ((EUID == 0)) || has sudo || fail "run this as root first: apt-get install ${missing[*]}"

    say "Installing ${missing[*]}"
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
    # One unreachable source fails the update, though the others may have all that is needed.
    as_root "${apt[@]}" update >&2 || say "Could not update every package list"
    as_root "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2 ||
        fail "could not install ${missing[*]}; install them or their equivalents, then run this again"
}

# Prints cargo's build folder, which the user's settings may have moved.
target_dir() {
    cargo metadata --format-version 1 --no-deps | sed 's/.*"target_directory":"\([^"]*\)".*/\1/'
}
