#!/bin/sh
# usage: containers.sh DIRECTORY PASSWORD
# Process 1 of a machine that runs containers, in new mount and PID namespaces.
set -eu
dir=$1
PATH=/usr/sbin:/usr/bin:/sbin:/bin

mkdir -p "$dir/upper" "$dir/work" "$dir/storage" "$dir/root"
mount -t overlay overlay -o "lowerdir=/etc,upperdir=$dir/upper,workdir=$dir/work" /etc
mount -t tmpfs -o mode=755 tmpfs /run
mount -t tmpfs tmpfs /dev/shm
# crun refuses a machine that has both versions of cgroups.
! mountpoint -q /sys/fs/cgroup/unified || umount /sys/fs/cgroup/unified
mkdir -p /etc/containers
cat >/etc/containers/storage.conf <<END
[storage]
driver = "overlay"
graphroot = "$dir/storage"
runroot = "/run/containers/storage"
END
cat >/etc/containers/containers.conf <<END
[containers]
cgroups = "disabled"
netns = "none"
default_ulimits = []
[engine]
runtime = "crun"
cgroup_manager = "cgroupfs"
events_logger = "none"
END

# The image has only what a Debian root needs around this machine's /usr, which each container mounts.
cd "$dir/root"
mkdir -p dev etc/sudoers.d home/deploy home/guarded home/app proc root run sys tmp usr var/lib/dpkg var/lib/apt var/log var/tmp
chmod 1777 tmp var/tmp
for name in bin sbin lib lib64; do
    [ ! -e "/$name" ] || ln -s "usr/$name" "$name"
done
for name in alternatives apt debian_version default ld.so.cache login.defs mime.types nsswitch.conf os-release pam.d python3 security ssl; do
    [ ! -e "/etc/$name" ] || cp -a "/etc/$name" etc
done
echo "127.0.0.1 localhost $(hostname)" >etc/hosts
for account in root:0 deploy:2001 guarded:2002 app:2003 nobody:65534; do
    name=${account%:*} id=${account#*:} home=/home/${account%:*}
    case $name in root) home=/root ;; nobody) home=/nonexistent ;; *) chown "$id:$id" ".$home" ;; esac
    echo "$name:x:$id:$id::$home:/bin/bash" >>etc/passwd
    echo "$name:x:$id:" >>etc/group
    echo "$name:$(perl -e 'print crypt($ARGV[0], q($6$salt))' "$2"):20000:0:99999:7:::" >>etc/shadow
done
cat >etc/sudoers <<END
Defaults !syslog, !lecture, !fqdn, !mail_badpass, secure_path=$PATH
root ALL=(ALL:ALL) ALL
deploy ALL=(ALL:ALL) NOPASSWD: ALL
guarded ALL=(ALL:ALL) ALL
END
chmod 440 etc/sudoers etc/shadow
tar -c . | podman import --quiet --change "ENV PATH=$PATH" --change "ENV LANG=C.UTF-8" - localhost/test

podman system service --time 0 "unix://$dir/docker.sock" &
# A shell that waits reaps every orphan.
while :; do
    sleep 3600 &
    wait
done
