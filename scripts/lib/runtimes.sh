# shellcheck shell=bash
# Puts conda-forge's .NET and three Pythons into target/runtimes. Debian 12 has no .NET, and its
# Python cannot name its functions.

set_up_runtimes() {
    local package folder
    set_up runtimes
    for package in dotnet-sdk=10.0.401 python=3.12 python=3.13 python=3.15; do
        folder=$PWD/target/runtimes/${package/=/-}
        [[ ! -e $folder/installed ]] || continue
        has micromamba || return

        say "Installing $package"
        rm -rf "$folder"
        micromamba create -q -y -p "$folder" --override-channels -c conda-forge "$package" >&2 || return
        touch "$folder/installed"
    done
}
