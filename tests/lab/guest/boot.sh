#!/bin/sh
# Process 1 of a machine: builds its file system, then runs the supervisor.
# Usage, from the machine's directory and in new namespaces: boot.sh HOSTNAME SUPERVISOR...
set -eu
tab=$(printf '\t')
echo "$1" >/proc/sys/kernel/hostname
shift

bind() {
    mkdir -p "root$2"
    mount --bind "$1" "root$2"
}

mkdir root upper work
mount -t overlay overlay -o "lowerdir=/,upperdir=$PWD/upper,workdir=$PWD/work" root
while IFS=$tab read -r target source; do bind "$source" "$target"; done <binds
mount --rbind /dev root/dev
mount -t tmpfs tmpfs root/dev/shm
mount -t proc proc root/proc
mount -t sysfs -o ro sysfs root/sys

# The machine sees only its own control groups.
mount -t tmpfs tmpfs root/sys/fs/cgroup
while IFS=$tab read -r target source; do
    echo 0 >"$source/cgroup.procs"
    bind "$source" "$target"
done <cgroups

# These sysctls belong to the whole host. The kubelet insists on some values, and is shown plain files that hold them.
for directory in fs kernel vm; do
    mount --bind -o ro "root/proc/sys/$directory" "root/proc/sys/$directory"
done
mkdir sysctls
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    name=${setting%=*}
    echo "${setting#*=}" >"sysctls/${name##*/}"
    mount --bind "sysctls/${name##*/}" "root/proc/sys/$name"
done

cd root
mkdir .host
pivot_root . .host
cd /
umount --lazy /.host
rmdir /.host
mount --make-rshared /

# The shell stays as process 1 because it reaps orphans.
exec unshare --cgroup sh -euc '
    cgroup=/sys/fs/cgroup
    if [ -e $cgroup/cgroup.controllers ]; then
        # Version 2 passes controllers down only from a group without processes.
        mkdir $cgroup/init
        echo 0 >$cgroup/init/cgroup.procs
        for controller in $(cat $cgroup/cgroup.controllers); do echo "+$controller" >$cgroup/cgroup.subtree_control; done
    fi
    "$@" &
    wait $!
' init "$@"
