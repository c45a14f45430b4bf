# What the scripts beside this one share. They set $name first, and take a work folder as $1.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=$(realpath -m "${1:-$root/build/$name}")
python=${PYTHON:-python3}
version=${PYTHON_VERSION:-3.11}
mkdir -p "$work"

dependencies() {
    "$python" -c 'import sys, tomllib
print(*tomllib.load(sys.stdin.buffer)["project"]["dependencies"], sep="\n")' < "$root/pyproject.toml"
}

# install_python CONDA_PLATFORM SITE_PACKAGES PIP_ARGUMENTS...
install_python() {
    local wanted
    wanted=$(dependencies)
    [ -d "$work/python" ] ||
        micromamba create -qy -p "$work/python" --platform "$1" -c conda-forge "python=$version"
    [ "$wanted" = "$(cat "$work/requirements.txt" 2>/dev/null)" ] && return
    "$python" -m pip install -q --upgrade --no-compile --only-binary=:all: \
        --python-version "$version" --target "$work/python/$2" "${@:3}" -r <(echo "$wanted")
    echo "$wanted" > "$work/requirements.txt"
}

# check COMMAND...: do the jobs with that Python and with this one, and compare what they wrote.
check() {
    rm -rf "$work/checkout" "$work/native" "$work/$name"
    mkdir "$work/checkout"
    # Without the links in bgcli/, as git leaves a checkout on Windows.
    tar -C "$root" -c --exclude bgcli/kernels --exclude bgcli/configs --exclude __pycache__ \
        bgcli kernels configs samples tests/platforms | tar -C "$work/checkout" -x
    cd "$work/checkout"
    unset PYTHONPATH
    "$python" -m tests.platforms.jobs ../native
    "$@" -m tests.platforms.jobs "../$name" ../native
}
