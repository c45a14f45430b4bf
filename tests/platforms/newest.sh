#!/usr/bin/env bash
# Runs bgcli's main jobs on a newer Python with the oldest PyAV that is allowed, and compares them
# with this machine's. Needs micromamba, and bgcli's dependencies in $PYTHON.
name=newest
PYTHON_VERSION=${PYTHON_VERSION:-3.13}
. "$(dirname "$0")/common.sh"

[ -d "$work/python" ] || micromamba create -qy -p "$work/python" -c conda-forge "python=$version" pip
"$work/python/bin/python" -m pip install -q --upgrade --no-compile -r <(dependencies | sed "/^av>=/s/>=/==/")
check "$work/python/bin/python"
