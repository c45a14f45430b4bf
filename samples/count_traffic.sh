#!/bin/sh
# Count what crosses a column or a row of the picture.
set -eu
case $#,${2-} in
[012],*) line= ;;
*,[xX]=*) line=${2#?=},0,${2#?=},100% ;;
*,[yY]=*) line=0,${2#?=},100%,${2#?=} ;;
*) line= ;;
esac
if [ -z "$line" ]; then
    echo "usage: count_traffic.sh VIDEO x=COLUMN|y=ROW OUT_DIR [options of bgcli run]" >&2
    exit 2
fi
video=$1 out=$3
shift 3
mkdir -p "$out"
exec bgcli run --config traffic --line "road=$line" --counts - --crossings "$out/crossings.csv" \
    --objects "$out/objects.csv" --overlay "$out/overlay.mp4" "$@" -- "$video"
