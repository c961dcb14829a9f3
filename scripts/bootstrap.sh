# Sourced by the scripts that run from a clone, with $root set to it. POSIX sh, so any Python or none can start it.

# ensure_venv EXTRA: make $root/.venv hold the project and that extra, at the pinned versions.
ensure_venv() {
    venv=$root/.venv
    version=$(tr -d '[:space:]' <"$root/.python-version")
    stamp=$venv/.installed-$1
    wanted=$(cd "$root" && { pwd && cat .python-version pyproject.toml constraints.txt; } | cksum)
    if [ -x "$venv/bin/python" ] && [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ]; then
        return
    fi

    echo "Installing allears in $venv. This takes a few minutes, once." >&2
    if ! is_wanted_python "$venv/bin/python" || ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
        (cd "$root" && make_venv) >&2
    fi
    (cd "$root" && "$venv/bin/python" -m pip install --quiet --constraint constraints.txt --editable ".[$1]") >&2
    echo "$wanted" >"$stamp"
}

is_wanted_python() {
    [ "$("$1" -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null)" = "$version" ]
}

make_venv() {
    for python in "python$version" python3 python; do
        if is_wanted_python "$python" && "$python" -m venv --clear "$venv"; then
            return
        fi
    done
    echo "Python $version is not on PATH, or cannot make a virtual environment. Getting it through uv."
    if ! uv=$(command -v uv); then
        install_uv
        uv=$root/.uv/bin/uv
    fi
    rm -rf "$venv"
    "$uv" venv --seed --no-project --python "$version" "$venv"
}

# From /, because inside the clone pyenv obeys .python-version and would refuse to run any Python.
install_uv() (
    cd /
    [ -x "$root/.uv/bin/uv" ] && return
    for python in python3 python; do
        "$python" -m venv --clear "$root/.uv" && "$root/.uv/bin/python" -m pip install --quiet uv && return
        "$python" -m pip install --quiet --upgrade --target "$root/.uv" uv && return
    done
    echo "Could not install uv. Install Python $version or uv (https://docs.astral.sh/uv/), and run this again."
    exit 1
)
