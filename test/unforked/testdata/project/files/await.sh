#!/bin/sh
# Waits until each file is there.
for file; do
	timeout 120 sh -c 'until [ -e "$0" ]; do sleep 0.05; done' "$file" || exit
done
