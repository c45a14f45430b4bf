#!/bin/sh
# Follow an animal that rests: follow_animal.sh VIDEO OUT_DIR [EMPTY_ARENA.png]
set -eu
mkdir -p "$2"
exec bgcli run --config animal --subjects "${SUBJECTS:-1}" ${3:+--plate "$3"} \
    --objects "$2/path.csv" --tracks "$2/tracks.csv" --overlay "$2/overlay.mp4" -- "$1"
