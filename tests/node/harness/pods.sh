# shellcheck shell=bash
# What the node knows of images, volumes and Peapod's pods.

# load_image NAME: one of those in tests/node/images.sh.
load_image() { ctr images import "$IMAGES/$1.tar" >/dev/null; }

# create_volume NAME: a PersistentVolume in $NODE/volumes/NAME. As on a new disk, only root may write there.
create_volume() {
  install -d -m 755 "$NODE/volumes/$1"
  kubectl create --filename - >/dev/null <<YAML
apiVersion: v1
kind: PersistentVolume
metadata: {name: $1}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 10Gi}
  local: {path: $NODE/volumes/$1}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: Exists}]}]}}
YAML
}

container_status() { query ".status.containerStatuses[0]$2" pod "$1" --namespace peapod-system; }

restart_count() { container_status "$1" .restartCount; }

# pod_pid POD: the number of its container's first process, on the node.
pod_pid() {
  local id
  id=$(container_status "$1" .containerID)
  ctr tasks list | awk -v id="${id#*//}" '$1 == id {print $2}' | grep .
}

# pod_cgroup POD: the folder with its memory.* files. Each of its containers has a folder below.
pod_cgroup() {
  local root=/sys/fs/cgroup uid
  [[ -e $root/cgroup.controllers ]] || root+=/memory
  uid=$(query .metadata.uid pod "$1" --namespace peapod-system)
  find "$root/kubepods" -maxdepth 2 -name "pod$uid" | grep .
}

# pod_memory POD limit|usage|peak|anonymous|working-set: bytes, on either version of cgroups.
pod_memory() (
  folder=$(pod_cgroup "$1") && cd "$folder" || exit
  if [[ -e memory.max ]]; then
    limit=memory.max usage=memory.current peak=memory.peak anonymous=anon inactive=inactive_file
  else
    limit=memory.limit_in_bytes usage=memory.usage_in_bytes peak=memory.max_usage_in_bytes anonymous=total_rss inactive=total_inactive_file
  fi
  statistic() { awk -v name="$1" '$1 == name {print $2}' memory.stat; }
  case $2 in
    limit) cat $limit ;;
    usage) cat $usage ;;
    peak) cat $peak ;;
    anonymous) statistic $anonymous ;;
    working-set) echo $(($(<$usage) - $(statistic $inactive))) ;;
    *) fail "pod_memory has no figure called $2" ;;
  esac
)

# oom_kills POD: how many of its processes the kernel has killed for memory. On v1 a restart forgets them.
oom_kills() (
  folder=$(pod_cgroup "$1") && cd "$folder" || exit
  if [[ -e memory.events ]]; then cat memory.events; else cat ./*/memory.oom_control; fi | awk '$1 == "oom_kill" {sum += $2} END {print sum}'
)
