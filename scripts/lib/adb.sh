# shellcheck shell=bash
# Unpacks adb and adbd into target/adb. They are never installed: adbd's package enables a service
# that gives a shell to anyone on the network.

set_up_adb() {
    local tools=$PWD/target/adb suite=bookworm-backports
    [[ ! -x $tools/adbd ]] || return 0
    if ! grep -qsx VERSION_CODENAME=bookworm /etc/os-release; then
        say "The adb rig needs Debian 12"
        return 0
    fi

    say "Unpacking adb and adbd from $suite"
    local scratch=$tools.partial mirror package
    rm -rf "$scratch" "$tools"
    mkdir -p "$scratch"/{lists/partial,archives/partial,unpacked,tools}
    mirror=$(apt-get indextargets --no-release-info --format "\$(REPO_URI)" 'Release: bookworm' | grep -m1 '/debian/$' || true)
    [[ -n $mirror ]] || fail "apt has no source for Debian 12, from which to fetch adb and adbd"
    printf "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] %s %s main\n" \
        "$mirror" bookworm "$mirror" "$suite" >"$scratch/sources.list"
    # With lists of its own, so that the machine's apt never learns of the suite.
    local apt=(apt-get -qq -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)" -o APT::Architectures=
        -o "Dir::Etc::SourceList=$scratch/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch" -o Dir::Cache::Archives=archives)
    "${apt[@]}" update >&2 || fail "could not read the package list of $suite"
    "${apt[@]}" install -y --download-only --reinstall --no-install-recommends -t "$suite" adb adbd >&2 ||
        fail "could not download adb and adbd"
    for package in "$scratch"/archives/*.deb; do
        dpkg-deb -x "$package" "$scratch/unpacked"
    done
    # Programs and libraries side by side, for LD_LIBRARY_PATH.
    find "$scratch/unpacked" \( -name '*.so*' -o -regex '.*/platform-tools/adbd?' \) \
        -exec cp -P -t "$scratch/tools" {} +
    mv "$scratch/tools" "$tools"
    rm -rf "$scratch"
}
