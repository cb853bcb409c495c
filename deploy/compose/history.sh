#!/bin/sh
# Replays the simulated story's past into ./history.om. Takes the config; reads STORY and DAYS.
set -eu
test -e history.om && exit
# `simulate --live` starts on the same day, so the live stream carries this history on.
fraud-monitor simulate $STORY --days "$DAYS" --start "$(date -u -d "$DAYS days ago" +%F)" -o events --overwrite
fraud-monitor replay events/scores.parquet events/labels.parquet -c "$1" --openmetrics history.om
