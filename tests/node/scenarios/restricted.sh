# shellcheck shell=bash
# Peapod runs under Pod Security "restricted", with ids such as OpenShift assigns and a claim that its pods share.

id=1000680000

process_ids() { awk '/^(Uid|Gid|CapEff|NoNewPrivs|Seccomp):/ {print $1, $2}' "/proc/$(pod_pid "$1")/status" | xargs; }
admission() {
  kubectl run plain --namespace peapod-system --image localhost/busybox:test --dry-run=server 2>&1 | grep -o 'violates PodSecurity "[a-z]*' || true
}
install_as() {
  install_peapod --set persistence.existingClaim=pulled --set flowSchema.enabled=true \
    --set-json "podSecurityContext={\"runAsUser\": $1, \"runAsGroup\": 0, \"fsGroup\": $1}"
  for pod in $(host_pods); do
    expect "$pod runs as $1, with no privileges" "Uid: $1 Gid: 0 CapEff: 0000000000000000 NoNewPrivs: 1 Seccomp: 2" process_ids "$pod"
  done
}

create_peapod_namespace
await "the namespace refuses an ordinary Pod" 'violates PodSecurity "restricted' admission
create_volume pulled
kubectl create --namespace peapod-system --filename - >/dev/null <<YAML
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: pulled}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
YAML

install_as $id
add_plugin greeting
await_greeting hello "first user"

# The next user must be able to read what the first has stored. The kubelet regroups only a volume that is not in use.
stop_registry
helm uninstall peapod --namespace peapod-system >/dev/null
await "the first user's pods are gone" "" host_pods
install_as $((id + 10000))
await_greeting hello "second user"
