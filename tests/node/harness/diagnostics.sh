# shellcheck shell=bash
# What a failed scenario prints.

show() {
  printf '\n--- %s\n' "${*:2}"
  timeout 30 "${@:2}" 2>&1 | tail -n "$1" | cut -c-600
}

describe_cluster() {
  local log namespace pod restarts kind
  for log in "$CLUSTER"/{containerd,kubelet,kube-apiserver}.log; do show 5 grep -E '^E[0-9]|level=(error|fatal)' "$log"; done
  show 5 cat "$NODE/registry.log"
  show 20 kubectl get events --all-namespaces --field-selector type=Warning --sort-by .metadata.creationTimestamp
  query '.items[] | "\(.metadata.namespace) \(.metadata.name) \(.status.containerStatuses[0].restartCount // 0)"' pods --all-namespaces |
    while read -r namespace pod restarts; do
      ((restarts == 0)) || show 15 kubectl logs --namespace "$namespace" "$pod" --previous
      show 25 kubectl logs --namespace "$namespace" "$pod"
    done
  show 40 kubectl get pods,leases,persistentvolumeclaims --all-namespaces
  for kind in $(query '.items[].metadata.name' customresourcedefinitions); do
    printf '\n--- %s\n' "$kind"
    query '.items[-10:][] | "\(.metadata.name): \([.status.conditions[]? | "\(.type)=\(.status) \(.reason) \(.message)"] | join("; "))"' "$kind" --all-namespaces
  done
}
