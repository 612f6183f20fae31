# shellcheck shell=bash
# What keeps a node apart from the machine that it runs on.

NODE_IP=10.244.0.1
POD_CIDR=10.244.0.0/24
SERVICE_CIDR=10.96.0.0/16
# No namespace covers these, and a kubelet sets them.
KUBELET_SYSCTLS=(vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops} kernel/keys/root_max{keys,bytes})
# A node's programs have fixed paths in these, so it gets empty ones.
PRIVATE_FOLDERS=(/run /var/lib /var/log)

check_visible() {
  local path folder
  for path; do
    for folder in "${PRIVATE_FOLDERS[@]}"; do
      [[ $(realpath "$path")/ != "$folder"/* ]] || die "the node has its own $folder, so it could not see $path: move that elsewhere"
    done
  done
}

# Prints what a node would change if it were not kept apart.
machine_state() {
  local path
  for path in "${KUBELET_SYSCTLS[@]}" kernel/hostname net/ipv4/ip_forward net/ipv4/conf/all/route_localnet; do
    echo "$path $(<"/proc/sys/$path")"
  done
  for path in /sys/fs/cgroup/{,*/}kubepods /sys/class/net/pods /var/lib/{kubelet,cni} /var/log/pods /run/{containerd,netns} /opt/containerd; do
    [[ ! -e $path ]] || echo "$path"
  done
  grep -F peapod-node. /proc/mounts || true
}

# The functions below run in the node's namespaces.

isolate_files() {
  local folder setting resolver
  resolver=$(realpath -m /etc/resolv.conf)
  mount --bind "$NODE" "$NODE"
  for folder in "${PRIVATE_FOLDERS[@]}"; do mount -t tmpfs -o mode=755 tmpfs "$folder"; done
  mount -o remount,bind,ro /

  mkdir "$NODE/sysctls"
  for setting in "${KUBELET_SYSCTLS[@]}"; do
    cat "/proc/sys/$setting" >"$NODE/sysctls/${setting##*/}"
    mount --bind "$NODE/sysctls/${setting##*/}" "/proc/sys/$setting"
  done

  echo "nameserver $NODE_IP" >"$NODE/resolv.conf"
  # It is often a link into /run.
  [[ -e $resolver ]] || install -D /dev/null "$resolver"
  mount --bind "$NODE/resolv.conf" "$resolver"
  # Containers need this. unshare has already cut every mount off from the machine's.
  mount --make-rshared /
}

isolate_network() {
  [[ -e /proc/sys/net/bridge ]] || die "Services need the kernel's bridge filter: run 'modprobe br_netfilter'"
  echo node >/proc/sys/kernel/hostname
  echo 1 >/proc/sys/net/ipv4/ip_forward
  echo 1 >/proc/sys/net/bridge/bridge-nf-call-iptables
  busybox ip link set lo up
  # Left to itself, a bridge changes its address as Pods come and go, and the others lose it.
  busybox ip link add pods address 02:00:0a:f4:00:01 type bridge
  busybox ip address add "$NODE_IP/${POD_CIDR#*/}" dev pods
  busybox ip link set pods up promisc on
  busybox ip route add "$SERVICE_CIDR" dev pods
}

check_no_route_out() {
  local routes
  routes=$(busybox ip route | cut -d' ' -f1-3 | sort)
  [[ $routes == "$POD_CIDR dev pods"$'\n'"$SERVICE_CIDR dev pods" ]] || die "the node has routes beyond its Pods and Services: $routes"
}
