#!/bin/sh
# Count what crosses a line: count_traffic.sh VIDEO x=COLUMN|y=ROW OUT_DIR [options of `bgcli run`]
set -eu
video=$1 line=$2 out=$3
shift 3
mkdir -p "$out"
bgcli run --config traffic --objects "$out/objects.csv" --overlay "$out/overlay.mp4" "$@" -- "$video"
python3 "$(dirname "$0")/count_crossings.py" "$out/objects.csv" "$line"
