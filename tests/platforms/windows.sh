#!/usr/bin/env bash
# Runs bgcli's main jobs on a Windows Python under Wine, and compares them with this machine's.
# Needs Linux on x86-64, micromamba, Debian's wine and wine64, and bgcli's dependencies in $PYTHON.
name=windows
. "$(dirname "$0")/common.sh"

# Typer imports Pydantic, whose later builds need bcryptprimitives.dll. Wine 8 lacks that.
CONDA_OVERRIDE_WIN=10 install_python win-64 Lib/site-packages --platform win_amd64 'pydantic<2.7' colorama

export WINEPREFIX=$work/wine WINEDEBUG=-all
[ -d "$WINEPREFIX" ] || WINEDLLOVERRIDES='mscoree,mshtml=' winecfg -v win10
export WINEDLLOVERRIDES=ucrtbase=n,b WINEPATH="Z:$work/python;Z:$work/python/Library/bin"
(
    trap 'wineserver -k || true' EXIT  # a killed run may leave a child that holds the pipe open
    check wine "$work/python/python.exe" < /dev/null 2>&1
) 2>&1 | cat  # its Python needs pipes
