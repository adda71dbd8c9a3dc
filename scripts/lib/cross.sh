# shellcheck shell=bash
# Toolchains for other machines, and the kernel that QEMU boots. Source setup.sh first.

CONDA_RUST_VERSION=1.96.0
PORTS=(aarch64-apple-darwin x86_64-pc-windows-msvc)

# Prints the folder for downloads, which several checkouts may share.
cross_cache() {
    local cache=${FRAMEPERF_CROSS_CACHE:-$(target_dir)/cross}
    mkdir -p "$cache"
    (cd "$cache" && pwd)
}

# cached NAME COMMAND…: prints the path of a folder in the cache. Unless an earlier run got to its
# end, runs COMMAND with that path to fill it.
cached() {
    local folder
    folder=$(cross_cache)/$1
    (
        ! has flock || flock 9
        [[ ! -e $folder.done ]] || exit 0
        rm -rf "$folder"
        "${@:2}" "$folder" >&2 && touch "$folder.done"
    ) 9>"$folder.lock" && echo "$folder"
}

# Whether the user's own Rust has the standard library for all these targets.
has_targets() {
    local target
    for target; do
        [[ -d $(rustc --print sysroot)/lib/rustlib/$target/lib ]] || return 1
    done
}

download_conda_rust() {
    say "Downloading Rust $CONDA_RUST_VERSION from conda-forge"
    local packages=(rust rust-src "${PORTS[@]/#/rust-std-}")
    micromamba create -q -y -p "$1" --override-channels -c conda-forge \
        "${packages[@]/%/=$CONDA_RUST_VERSION}"
}

# Puts conda-forge's Rust first on the path, for a user who lacks these targets.
use_conda_rust_for() {
    has micromamba || fail "run this first: rustup target add $*"
    local prefix
    prefix=$(cached "rust-$CONDA_RUST_VERSION" download_conda_rust) ||
        fail "could not download Rust from conda-forge; run this instead: rustup target add $*"
    PATH=$prefix/bin:$PATH
    # For -Zbuild-std. Set for every use, since a change of it rebuilds the macros.
    export RUSTC_BOOTSTRAP=1
    # Build scripts run here, so they link as usual and not with conda's own C library.
    export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc
}

# Uses package lists of its own, so that the system's apt and dpkg never learn of arm64.
download_guest() (
    say "Downloading Debian's arm64 kernel and busybox"
    mkdir -p "$1"/apt/{lists/partial,cache} && cd "$1/apt" && touch status || exit
    local options=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o "Dir::State::Lists=$PWD/lists" -o "Dir::State::status=$PWD/status"
        -o "Dir::Cache=$PWD/cache" -o Acquire::Languages=none -o "APT::Sandbox::User=$(id -un)")
    apt-get "${options[@]}" update || say "Could not update every package list"
    local kernel
    kernel=$(apt-cache "${options[@]}" show --no-all-versions linux-image-cloud-arm64 |
        sed -n 's/^Depends: \(linux-image-[^ ,]*\).*/\1/p')
    apt-get "${options[@]}" download "$kernel" busybox-static &&
        dpkg-deb --fsys-tarfile linux-image-*.deb | tar -xO --wildcards '*/vmlinuz-*' >../vmlinuz &&
        dpkg-deb --fsys-tarfile busybox-*.deb | tar -xO --wildcards '*bin/busybox' >../busybox &&
        cd .. && rm -r apt
)

# Prints the folder that holds `vmlinuz` and `busybox` for arm64.
guest_files() {
    cached guest download_guest ||
        fail "could not download linux-image-cloud-arm64 and busybox-static; this needs Debian's apt sources"
}

# Fetches all that the ARM tests need, and fails on a machine that cannot have it.
download_for_qemu() (
    local targets=(aarch64-unknown-linux-musl armv7-unknown-linux-musleabihf)
    has_targets "${targets[@]}" || use_conda_rust_for "${targets[@]}"
    guest_files >/dev/null
    set_up cross qemu
)
