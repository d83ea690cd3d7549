# shellcheck shell=bash
# Finds a program, or installs it: with apt for root, otherwise from conda-forge into the cache.

CACHE_DIR=${XDG_CACHE_HOME:-$HOME/.cache}/couponry

is_root() {
    [[ $EUID -eq 0 ]]
}

on_path() {
    command -v "$1" >/dev/null
}

apt_install() {
    if [[ -z $1 ]] || ! is_root || ! on_path apt-get; then
        return 1
    fi
    say "Installing $1 with apt"
    if [[ -z ${apt_lists_are_fresh:-} ]]; then
        # One unreachable source fails the update, though the package may come from another.
        apt-get update -qq >&2 || true
        apt_lists_are_fresh=true
    fi
    (
        # Debian starts a server as soon as it is installed, unless this file forbids it.
        policy=/usr/sbin/policy-rc.d
        if [[ ! -e $policy ]]; then
            trap 'rm -f "$policy"' EXIT
            printf '#!/bin/sh\nexit 101\n' >"$policy"
            chmod +x "$policy"
        fi
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
            -o DPkg::Lock::Timeout=120 "$1"
    ) >&2
}

# The folder of a conda package: `valkey-server` has `valkey`, and `openjdk=17` has `openjdk`.
conda_prefix() {
    local name=${1%%[<=>]*}
    echo "$CACHE_DIR/${name%-server}"
}

conda_install() {
    local package=$1 installer
    [[ -n $package ]] || return 1
    for installer in micromamba mamba conda; do
        if on_path "$installer"; then
            say "Installing $package from conda-forge"
            mkdir -p "$CACHE_DIR"
            "$installer" create --quiet --yes --prefix "$(conda_prefix "$package")" \
                --override-channels --channel conda-forge "$package" >&2 && return
        fi
    done
    return 1
}

use_conda_package() {
    [[ -n $1 && -d $(conda_prefix "$1")/bin ]] || return 1
    PATH=$(conda_prefix "$1")/bin:$PATH
}

# provide PROGRAM APT_PACKAGE CONDA_PACKAGE [CHECK]
# Leaves PROGRAM on PATH, or fails and says what to install. An empty package name means there is no such package.
# CHECK is a function that says whether the program on PATH will do.
provide() {
    local program=$1 apt_package=$2 conda_package=$3 check=${4:-on_path}
    "$check" "$program" && return
    use_conda_package "$conda_package" && "$check" "$program" && return
    apt_install "$apt_package" && "$check" "$program" && return
    conda_install "$conda_package" && use_conda_package "$conda_package" && "$check" "$program" && return

    say "$program is missing. Install your system's package${apt_package:+ ($apt_package on Debian)}${conda_package:+, or micromamba to get $conda_package from conda-forge}."
    return 1
}
