#!/bin/sh
# The first process of a private machine: new mount, PID and cgroup namespaces with an empty /run
# and /tmp, so that commands for "every user" reach only what the test has started.
# Arguments: the sandbox, the binaries' directory and the units' directory.
set -eu
mount -t tmpfs -o mode=755 none /run
mkdir -p /run/bin /run/sandbox /run/systemd/system /run/home/.config/systemd/user /run/user/65534
cp "$2/turbod" "$2/turbo-client" /run/bin
for unit in turbod@.socket turbod@.service; do
    sed s,/usr/bin/turbod,/run/bin/turbod, "$3/$unit" >"/run/home/.config/systemd/user/$unit"
done
printf '[Unit]\nRequires=sockets.target\n' >/run/home/.config/systemd/user/default.target
mount --bind "$1" /run/sandbox
mount -t tmpfs none /tmp
mkdir "$1"
mount --bind /run/sandbox "$1"
mount -t tmpfs none /sys/fs/cgroup
mount -t cgroup2 none /sys/fs/cgroup
chown -R 65534:65534 /run/home /run/user/65534 /sys/fs/cgroup

# The manager must descend from this process, to be in the cgroup that it may manage.
mkfifo /run/start
printf '#!/bin/sh\n: >/run/start\n' >/run/bin/start-manager
chmod 755 /run/bin/start-manager
echo ready
: </run/start
setpriv --reuid 65534 --regid 65534 --clear-groups \
    env -i HOME=/run/home XDG_RUNTIME_DIR=/run/user/65534 /lib/systemd/systemd --user --log-target=console &
wait
