#!/bin/sh
# Watches a camera, keeps its events and clips in a folder, and sends a notice as each event begins.
# Usage: BGCLI_ADDRESS=rtsp://... NOTICE_URL=https://... sh send_notices.sh FOLDER [OPTION...]
set -eu
folder=$1
shift
mkdir -p "$folder"
bgcli run --starts - --events "$folder/events.csv" --clips "$folder/clips" "$@" |
    while IFS=, read -r event _ clock; do
        [ "$event" = event ] && continue # the header
        curl --silent --show-error --max-time 10 --data "Event $event began at $clock" \
            "$NOTICE_URL" || true
    done
