# shellcheck shell=bash
# Turns fresh namespaces into a machine that a kubelet can run on, and that has no way out.

NODE_IP=10.200.0.1
POD_CIDR=10.201.0.0/24
SERVICE_CIDR=10.202.0.0/24

isolate() {
    local folder
    mount -t proc proc /proc
    for folder in /run /var/lib /var/log /var/tmp; do
        mkdir -p "$WORK/root$folder"
    done
    # The images' record of their packages comes from /var/lib.
    deploy/scripts/stage "$BUILT" "$WORK/staged"
    for folder in /run /var/lib /var/log /var/tmp; do
        mount --bind "$WORK/root$folder" "$folder"
    done
    mkdir /var/log/pods "$WORK/logs/pods"
    mount --bind "$WORK/logs/pods" /var/log/pods
    export HOME=$WORK/root
    unset KUBECONFIG {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
    hostname node

    ip link set lo up
    ip link add node type bridge
    ip address add "$NODE_IP/24" dev node
    ip link set node up
    ip route add "$SERVICE_CIDR" dev node

    mount_cgroups
    # A kubelet sets machine-wide parameters there, and uid 0 is still the machine's root.
    for folder in /proc/sys/{vm,kernel,fs}; do
        mount --bind -o ro "$folder" "$folder"
    done
    mount --make-rshared /
}

# Mounted afresh, each hierarchy has the cgroup that ./run made as its root.
mount_cgroups() {
    local unified='' controllers folder
    [[ ! -e /sys/fs/cgroup/cgroup.controllers ]] || unified=yes
    mount -t sysfs sysfs /sys
    if [[ $unified ]]; then
        mount -t cgroup2 cgroup2 /sys/fs/cgroup
        mkdir /sys/fs/cgroup/init
        echo $$ >/sys/fs/cgroup/init/cgroup.procs
        sed -E 's/\w+/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
        return
    fi
    mount -t tmpfs tmpfs /sys/fs/cgroup
    while IFS=: read -r _ controllers _; do
        [[ $controllers ]] || continue
        folder=/sys/fs/cgroup/${controllers#name=}
        mkdir "$folder"
        mount -t cgroup -o "${controllers/#name=/none,name=}" cgroup "$folder"
    done </proc/self/cgroup
}
