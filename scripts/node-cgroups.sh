# shellcheck shell=bash
# The node's own cgroup: a folder in each hierarchy on cgroup v1, and one folder on v2.

KUBELET_CONTROLLERS=(cpu cpuset memory pids)

is_cgroup_v2() { [[ -e /sys/fs/cgroup/cgroup.controllers ]]; }

# Prints the folders in which the node's cgroup goes.
cgroup_parents() {
  if is_cgroup_v2; then delegating_cgroup; else own_cgroups; fi
}

# Below the caller's cgroup, the caller's limits go on holding.
own_cgroups() {
  local name path
  while IFS=: read -r _ name path; do
    name=${name#name=}
    [[ ! -d /sys/fs/cgroup/${name:=unified} ]] || echo "/sys/fs/cgroup/$name${path%/}"
  done </proc/self/cgroup
}

# On v2 a cgroup with processes gives its children no controllers, so this is the nearest one above that does.
delegating_cgroup() {
  local folder
  folder=/sys/fs/cgroup$(sed -n 's|/$||; s/^0:://p' /proc/self/cgroup)
  until delegates "$folder"; do
    [[ $folder != /sys/fs/cgroup ]] || die "no cgroup above this process enables ${KUBELET_CONTROLLERS[*]} for its children:" \
      "run this under 'systemd-run --scope -p Delegate=yes'"
    folder=${folder%/*}
  done
  echo "$folder"
}

delegates() {
  local controller
  for controller in "${KUBELET_CONTROLLERS[@]}"; do grep -qw "$controller" "$1/cgroup.subtree_control" || return; done
}

create_cgroup() {
  local file
  mkdir "$1"
  # On v1 a new cpuset is empty, and takes no process.
  for file in cpuset.cpus cpuset.mems; do
    is_cgroup_v2 || [[ ! -e $1/$file ]] || cat "${1%/*}/$file" >"$1/$file"
  done
}

# remove_cgroup FOLDER: the kernel refuses until the last process in it has ended.
remove_cgroup() {
  local deadline=$((SECONDS + 120))
  while [[ -d $1 ]] && ! find "$1" -depth -type d -delete 2>/dev/null && ((SECONDS < deadline)); do sleep 0.2; done
}

# In the node's namespaces: replaces /sys, so that it shows the node's cgroup as the root and no other.
mount_own_cgroups() {
  local hierarchies links type path options target
  hierarchies=$(awk '$3 ~ /^cgroup2?$/ && $2 ~ "^/sys/fs/cgroup" {print $3, $2, $4}' /proc/mounts)
  links=$(find /sys/fs/cgroup -maxdepth 1 -type l -printf '%p %l\n')
  umount --lazy /sys
  mount -t sysfs -o ro sysfs /sys
  mount -t tmpfs tmpfs /sys/fs/cgroup
  while read -r type path options; do
    mkdir -p "$path"
    mount -t "$type" -o "$options" cgroup "$path"
  done <<<"$hierarchies"
  # Such as cpu, for cpu,cpuacct.
  while read -r path target; do [[ -z $path ]] || ln -s "$target" "$path"; done <<<"$links"
}

# In the node's namespaces: on v2, Pods get controllers only if the root has no process.
vacate_root_cgroup() {
  is_cgroup_v2 || return 0
  mkdir /sys/fs/cgroup/system
  echo $$ >/sys/fs/cgroup/system/cgroup.procs
  sed 's/[^ ]\+/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
}
