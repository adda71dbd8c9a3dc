# shellcheck shell=bash
# Puts conda-forge's Gradle and Kotlin compiler into target/jvm-tools, with the JDK that they come
# with. Debian's own are too old.

set_up_jvm_tools() {
    local folder=$PWD/target/jvm-tools packages=(gradle=9.3.1 kotlin=2.3.20 openjdk=25)
    set_up java jvm
    [[ $(cat "$folder/versions" 2>/dev/null) != "${packages[*]}" ]] || return 0
    has micromamba || return

    say "Installing ${packages[*]}"
    rm -rf "$folder"
    micromamba create -q -y -p "$folder" --override-channels -c conda-forge "${packages[@]}" >&2 || return
    echo "${packages[*]}" >"$folder/versions"
}
