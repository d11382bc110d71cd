#!/bin/sh
# usage: sshd_host.sh DIRECTORY PASSWORD SHARED...
# Process 1 of a test host, in new mount, UTS and PID namespaces.
set -eu
dir=$1 password=$2
shift 2
PATH=/usr/sbin:/usr/bin:/sbin:/bin

# The layers are on disk, so that they outlast a restart.
# /var/tmp starts empty, and is no mount point, which the agent would avoid.
mkdir -p "$dir/layers/var/upper/tmp"
chmod 1777 "$dir/layers/var/upper/tmp"
/usr/bin/python3 -Sc 'import os, sys; os.setxattr(sys.argv[1], "trusted.overlay.opaque", b"y")' "$dir/layers/var/upper/tmp"
for path in /etc /root /var; do
    mkdir -p "$dir/layers$path/upper" "$dir/layers$path/work"
    mount -t overlay overlay -o "lowerdir=$path,upperdir=$dir/layers$path/upper,workdir=$dir/layers$path/work" "$path"
done
mkdir -p "$dir/home" "$dir/tmp"
mount -t tmpfs tmpfs "$dir/tmp"
for path in "$dir" "$@"; do
    case $path in
    /tmp/*) inside=$dir/tmp/${path#/tmp/} ;;
    /home/*) inside=$dir$path ;;
    *) continue ;;
    esac
    mkdir -p "$path" "$inside"
    mount --bind "$path" "$inside"
done
mount --rbind "$dir/home" /home
mount --rbind "$dir/tmp" /tmp
mount -t tmpfs -o mode=755 tmpfs /run
mkdir /run/sshd
hostname testhost

if [ ! -e "$dir/installed" ]; then
    chmod 755 /root # a Python that was built there must serve every user
    : >/root/.bashrc
    rm -f /etc/update-motd.d/*
    echo "127.0.0.1 localhost testhost" >/etc/hosts.new
    mv /etc/hosts.new /etc/hosts
    for user in deploy guarded app; do
        useradd --create-home --shell /bin/bash "$user"
    done
    printf '%s\n' "root:$password" "deploy:$password" "guarded:$password" | chpasswd --crypt-method SHA512
    cat >/etc/sudoers.d/test <<END
Defaults logfile=/var/log/sudo.log, loglinelen=0, !syslog, !lecture, !mail_badpass
deploy ALL=(ALL:ALL) NOPASSWD: ALL
guarded ALL=(ALL:ALL) ALL
END
    : >"$dir/installed"
fi

/usr/sbin/sshd -f "$dir/sshd_config" -E "$dir/sshd.log"
# A shell that waits reaps every orphan.
while :; do
    sleep 3600 &
    wait
done
