#!/bin/sh
# meet.sh PLACE HOST COUNT waits until COUNT hosts have come, and fails if more are there at once.
mkdir -p "$1/came" "$1/here"
touch "$1/came/$2" "$1/here/$2"
timeout 120 sh -c 'until [ "$(ls "$0" | wc -l)" -ge "$1" ]; do sleep 0.05; done' "$1/came" "$3" || exit
sleep 0.3
[ "$(ls "$1/here" | wc -l)" -le "$3" ] || exit
rm "$1/here/$2"
