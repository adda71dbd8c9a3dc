# shellcheck shell=bash
# Puts DuckDB's own Python package into target/duckdb, for the SQL of docs/ci.md. It runs no code as
# it is installed.

set_up_duckdb() {
    local folder=$PWD/target/duckdb version=1.4.5
    [[ ! -d $folder/duckdb-$version.dist-info ]] || return 0

    say "Installing DuckDB $version"
    rm -rf "$folder"
    pip3 install --quiet --disable-pip-version-check --no-deps --only-binary :all: \
        --target "$folder" "duckdb==$version" >&2
}
