# shellcheck shell=bash
# schemathesis, in a Python environment of its own.

SCHEMATHESIS_VERSION=4.32.5

schemathesis_provide() {
    local folder=$CACHE_DIR/schemathesis-$SCHEMATHESIS_VERSION
    if [[ ! -x $folder/bin/st ]]; then
        provide "Python 3.10 or later" python3-venv python can_make_python_environments || return
        say "Installing schemathesis with pip"
        python3 -m venv "$folder" && "$folder/bin/pip" install --quiet "schemathesis==$SCHEMATHESIS_VERSION" >&2 || return
    fi
    PATH=$folder/bin:$PATH
}

can_make_python_environments() {
    python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null
}
