# shellcheck shell=bash
# What building and linting need beside Rust and a C compiler.

# The Kafka client builds OpenSSL and librdkafka from source.
provide_build_tools() {
    on_path cargo || die "cargo is missing; install Rust 1.95 or later"
    provide perl perl perl perl_can_configure_openssl && provide make make make
}

# Minimal systems ship a Perl without its standard modules.
perl_can_configure_openssl() {
    perl -MFindBin -MIPC::Cmd -e 1 2>/dev/null
}

provide_linters() {
    if ! has_rust_linters && on_path rustup; then
        rustup component add clippy rustfmt >&2 || say "rustup could not add clippy and rustfmt"
    fi
    provide "clippy or rustfmt" "" "rust>=1.95" has_rust_linters &&
        provide shellcheck shellcheck shellcheck &&
        provide npx npm nodejs
}

has_rust_linters() {
    cargo clippy --version &>/dev/null && cargo fmt --version &>/dev/null
}

target_directory() {
    cargo metadata --format-version 1 --no-deps | jq -r .target_directory
}
