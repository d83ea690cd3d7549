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

# Saves the minutes of compiling OpenSSL. Builds with and without this undo each other's work on the Kafka client, so
# it suits only a target directory that has it always.
use_system_openssl() {
    if provide pkg-config pkg-config "" && provide "OpenSSL's development package" libssl-dev "" has_openssl_headers; then
        export OPENSSL_NO_VENDOR=1
    else
        say "Building OpenSSL from source instead"
    fi
}

has_openssl_headers() {
    pkg-config --exists openssl
}

# Tests run the binaries of other crates, which `cargo test` alone would not build.
build_for_tests() {
    cargo build --workspace --bins --examples --tests --locked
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
