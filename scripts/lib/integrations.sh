# shellcheck shell=bash
# The tools that check `integrations/`. Each function expects to be run in that folder.

# Leaves the tools of `python/requirements-dev.txt` on PATH, in an environment that is named for that file's content.
provide_python_tools() {
    local folder
    folder=$CACHE_DIR/integrations-$(sha256sum python/requirements-dev.txt | cut -c1-12)
    if [[ ! -e $folder/complete ]]; then
        provide "Python 3.11 or later" python3-venv "python>=3.11" has_python_for_the_sdk
        say "Installing the Python tools with pip"
        python3 -m venv --clear "$folder"
        "$folder/bin/pip" install --quiet --no-compile --requirement python/requirements-dev.txt >&2
        touch "$folder/complete"
    fi
    PATH=$folder/bin:$PATH
}

has_python_for_the_sdk() {
    python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
}

provide_node() {
    provide "Node.js 20.6 or later" npm nodejs has_node_for_the_tests
}

has_node_for_the_tests() {
    on_path npm && node -e 'const [major, minor] = process.versions.node.split("."); process.exit(+(major * 100 + +minor < 2006))'
}

install_node_packages() {
    if ! cmp --silent package-lock.json node_modules/.installed-lock.json; then
        npm ci --prefer-offline --no-audit --no-fund --loglevel=error
        cp package-lock.json node_modules/.installed-lock.json
    fi
}
