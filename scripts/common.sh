# shellcheck shell=sh disable=SC2034
# What the scripts share. Sourcing it moves to the top of the checkout.

cd "$(dirname "$0")/.." || exit
target_dir=$(realpath -m "${CARGO_TARGET_DIR:-target}")
export CARGO_TARGET_DIR="$target_dir"

# Lints and tests choose the same profile, packages and features, so no dependency is compiled twice. The
# Python module is apart, because maturin configures pyo3 its own way.
selection='--release --workspace --exclude mstx-python --features mstx/tracing'

fail() {
    echo "$0: $*" >&2
    exit 1
}

has() {
    command -v "$1" >/dev/null
}

require_cargo() {
    has cargo || fail "cargo is missing: install Rust 1.94 or later"
}

# Takes PROGRAM or PROGRAM:PACKAGE. Root on Debian gets what is missing; others are told what to install.
require() {
    missing=
    for need; do
        has "${need%:*}" || missing="$missing ${need#*:}"
    done
    # shellcheck disable=SC2086
    [ -z "$missing" ] || install_packages $missing
}

install_packages() {
    if [ "$(id -u)" != 0 ] || ! has apt-get; then
        fail "programs are missing. On Debian or Ubuntu, run: sudo apt-get install $*"
    fi
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"
}

# Makes the virtual environment FOLDER match the file REQUIREMENTS, and puts it first on PATH.
use_venv() {
    if ! cmp -s "$2" "$1/requirements.txt"; then
        python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
        python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))' || fail "python3 must be 3.10 or later"
        python3 -m venv "$1"
        "$1/bin/python" -m pip install --quiet --requirement "$2"
        cp "$2" "$1/requirements.txt"
    fi
    PATH="$(realpath "$1")/bin:$PATH"
}
