# shellcheck shell=bash
# Puts the viewers' own readers of the exports into target/readers: the Firefox Profiler's command
# line, and Perfetto's schema for Python. Neither runs any code as it is installed.

set_up_readers() {
    local readers=$PWD/target/readers
    local firefox=@firefox-devtools/profiler-cli@0.10.0 python=(perfetto==0.59.1 protobuf==6.33.6)
    local versions="$firefox ${python[*]}"
    [[ $(cat "$readers/versions" 2>/dev/null) != "$versions" ]] || return 0

    say "Installing $versions"
    rm -rf "$readers"
    mkdir -p "$readers"
    pip3 install --quiet --disable-pip-version-check --no-deps --only-binary :all: \
        --target "$readers/python" "${python[@]}" >&2 || return
    # The package asks for Node.js 24, but all that the tests use of it runs on 20.
    if (($(node -p 'parseInt(process.versions.node)') < 20)); then
        say "The Firefox Profiler's reader needs Node.js 20 or later"
        return 0
    fi
    npm install --silent --no-audit --no-fund --no-save --ignore-scripts \
        --prefix "$readers/node" "$firefox" >&2 || return
    echo "$versions" >"$readers/versions"
}
