#!/bin/sh
# Follow an animal that rests.
set -eu
if [ $# -lt 2 ]; then
    echo "usage: follow_animal.sh VIDEO OUT_DIR [EMPTY_ARENA.png] [options of bgcli run]" >&2
    exit 2
fi
video=$1 out=$2
shift 2
case ${1--} in -*) ;; *) set -- --plate "$@" ;; esac
mkdir -p "$out"
exec bgcli run --config animal --subjects "${SUBJECTS:-1}" --objects "$out/path.csv" \
    --tracks "$out/tracks.csv" --overlay "$out/overlay.mp4" "$@" -- "$video"
