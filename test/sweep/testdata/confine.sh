#!/bin/sh
# usage: confine.sh PATH... -- COMMAND...
# Process 1 of new namespaces. It runs COMMAND with a /tmp, /run and /dev of its own, and nothing
# else to write to. Each PATH stays visible even if it is in /tmp.
set -eu
ip link set lo up
findmnt --list --noheadings --notruncate --output TARGET | sort -u | while read -r target; do
    if mountpoint -q "$target"; then # Otherwise a later mount hides it.
        mount -o remount,bind,ro "$target"
    fi
done

mount -t tmpfs -o mode=755 tmpfs /run
mkdir /run/tmp /run/dev
mount -t tmpfs tmpfs /run/tmp
for path in "$@"; do
    shift
    case $path in
    --) break ;;
    /tmp/*)
        mkdir -p "/run$path"
        mount -o bind,ro "$path" "/run$path"
        ;;
    esac
done
mount -t tmpfs -o mode=755 tmpfs /run/dev
for device in null zero random urandom; do
    touch /run/dev/$device
    mount --bind /dev/$device /run/dev/$device
done
mkdir -m 1777 /run/dev/shm
ln -s /proc/self/fd /run/dev/fd
mount --rbind /run/dev /dev
mount --rbind /run/tmp /tmp

# Root must still read a checkout or a Python in another user's home.
cd /
setpriv --no-new-privs --inh-caps=-all --bounding-set=-all,+dac_override "$@"
