#!/bin/sh
# Events and clips for a folder of footage: scan_night.sh FOLDER OUT_DIR [options of `bgcli batch`]
# Run it again at any time: it does only the files that are new or have changed.
set -eu
folder=$1 out=$2
shift 2
exec bgcli batch --out-dir "$out" --config night \
    --events '{stem}.csv' --clips '{stem}.clips' "$@" -- "$folder"
