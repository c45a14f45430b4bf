#!/bin/sh
# Count what crosses a line: count_traffic.sh VIDEO x=COLUMN|y=ROW OUT_DIR [options of `bgcli run`]
set -eu
video=$1 out=$3 at=${2#?=}
case $2 in x=*) line=$at,0,$at,100% ;; *) line=0,$at,100%,$at ;; esac
shift 3
mkdir -p "$out"
exec bgcli run --config traffic --line "road=$line" --counts - --crossings "$out/crossings.csv" \
    --objects "$out/objects.csv" --overlay "$out/overlay.mp4" "$@" -- "$video"
