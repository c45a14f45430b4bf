#!/bin/sh
# Follow an animal that rests: follow_animal.sh VIDEO OUT_DIR [EMPTY_ARENA.png]
set -eu
video=$1 out=$2 plate=${3:-}
mkdir -p "$out"
if [ -z "$plate" ]; then
    # What each pixel shows most of the time. That is the arena, unless the animal spends
    # half of the video on one spot.
    plate=$out/arena.png
    bgcli run --algo mog2 --set history=1000000 --set background_ratio=0.5 \
        --background "$plate" -- "$video"
fi
bgcli run --config animal --plate "$plate" \
    --objects "$out/path.csv" --overlay "$out/overlay.mp4" -- "$video"
