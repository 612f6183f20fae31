# shellcheck shell=bash
# A kind with two versions fails no request in a rollout, and comes back after a cold start and after a new installation.

# workspace VERSION NAME OWNER
workspace() {
  local spec="{owners: [$3, admin], storage: {size: 2Gi}}"
  [[ $1 == v2 ]] || spec="{owner: $3, size: 1Gi}"
  printf -- '---\n{apiVersion: examples.peapod.dev/%s, kind: Workspace, metadata: {name: %s}, spec: %s}\n' "$1" "$2" "$spec"
}
write() { kubectl apply --server-side --filename - >/dev/null; }
# refusal TEXT COMMAND...: prints the text if the command fails and says it, and otherwise what it said.
refusal() { ! "${@:2}" &>"$TMPDIR/refusal" && { grep -om1 "$1" "$TMPDIR/refusal" || cat "$TMPDIR/refusal"; }; }

read_v1() { query '.items[] | "\(.metadata.name) \(.spec.owner) \(.spec.size)"' workspaces.v1.examples.peapod.dev; }
read_v2() { query '.items[] | "\(.metadata.name) \(.spec.owners | join(",")) \(.spec.storage.size)"' workspaces.v2.examples.peapod.dev; }
bound_users() { query '[.subjects[].name] | join(",")' rolebinding "$1"; }

# What the Workspaces must hold, as read_v2 prints it.
remember() { echo "$*" >"$NODE/workspaces/$1"; }
await_values() {
  await "every Workspace has its values in v2" "$(cat "$NODE"/workspaces/*)" read_v2
  await "and in v1" "$(sed 's/,admin//' "$NODE"/workspaces/*)" read_v1
}

# use_steadily VERSION: each write passes through admission, and in v1 through conversion. Unlike kubectl, curl never retries.
use_steadily() {
  local round spec url options
  url=$(jq --raw-output '.clusters[0].cluster.server' "$KUBECONFIG")/apis/examples.peapod.dev/$1/namespaces/default/workspaces
  options=(--silent --show-error --fail-with-body --cacert "$CLUSTER/ca.crt" --oauth2-bearer "$(jq --raw-output '.users[0].user.token' "$KUBECONFIG")")
  for ((round = 1; ; round++)); do
    spec="{\"owners\": [\"user$round\", \"admin\"]}"
    [[ $1 == v2 ]] || spec="{\"owner\": \"user$round\"}"
    curl --fail-early "${options[@]}" --request PATCH --header 'Content-Type: application/merge-patch+json' --data "{\"spec\": $spec}" "$url/by-$1" \
      --next "${options[@]}" "$url/by-{v1,v2}" "$url?limit=500" &>"$NODE/$1.replies" ||
      echo "round $round in $1: $(tail -c 600 "$NODE/$1.replies")" >>"$NODE/failures"
    echo "$round" >>"$NODE/$1.rounds"
    [[ ! -e $NODE/stop ]] || return 0
    sleep 0.1
  done
}
rounds() { wc -l <"$NODE/$1.rounds"; }
has_passed_round() { (($(rounds "$1") > $2)) && echo yes; }
expect_no_failure() {
  local version
  for version in v1 v2; do await "the requests in $version go on" yes has_passed_round $version $(($(rounds $version) + 1)); done
  expect "none has failed, in $(rounds v1) rounds in v1 and $(rounds v2) in v2" "" cat "$NODE/failures"
}

scale_hosts() { kubectl scale deployment peapod --namespace peapod-system --replicas "$1" >/dev/null; }

# Straight into etcd while no host runs, so that neither a migration nor the API server's cache can have converted it.
stop_hosts_and_store_in_v1() {
  scale_hosts 0
  await "every host is gone" "" host_pods
  etcdctl put "/registry/examples.peapod.dev/workspaces/default/$1" >/dev/null <<JSON
{"apiVersion": "examples.peapod.dev/v1", "kind": "Workspace", "spec": {"owner": "grace", "size": "3Gi"}, "metadata":
 {"name": "$1", "namespace": "default", "uid": "$(</proc/sys/kernel/random/uuid)", "generation": 1, "creationTimestamp": "$(date -u +%FT%TZ)"}}
JSON
  remember "$1" grace 3Gi
  await "v2, which the host reads, cannot be listed" "conversion webhook" refusal "conversion webhook" read_v2
}

authority() { query '.data["ca.crt"]' configmap peapod-webhooks --namespace peapod-system; }
install_with_webhooks() {
  install_peapod --set webhooks.enabled=true
  await "their authority is published" true query '.data | has("ca.crt")' configmap peapod-webhooks --namespace peapod-system
}
readiness_metric() {
  fetch "http://$(query .status.podIP pod "$(leader_pod)" --namespace peapod-system):8080/metrics" | grep '^peapod_plugin_ready'
}

mkdir "$NODE/workspaces"
kubectl create clusterrole bind-edit --verb bind --resource clusterroles --resource-name edit >/dev/null
kubectl create clusterrolebinding bind-edit --clusterrole bind-edit --serviceaccount peapod-system:peapod-workspace >/dev/null
install_with_webhooks
add_plugin workspace tests/guests/workspace-v1/plugin.wasm
workspace v1 first ada | write
remember first ada 1Gi
await "a Workspace is served in v1" ada bound_users first

step "Adding v2"
add_plugin workspace
await_values
shrink() { kubectl patch workspaces.v1.examples.peapod.dev first --type merge --patch '{"spec": {"size": "1Mi"}}' --dry-run=server; }
await "the webhook judges a write" "cannot shrink" refusal "cannot shrink" shrink

step "Restarting the hosts under steady requests"
touch "$NODE"/{failures,v1.rounds,v2.rounds}
workspace v2 by-v1 ada | write
workspace v2 by-v2 ada | write
use_steadily v1 &
clients=($!)
use_steadily v2 &
clients+=($!)
expect_no_failure
kubectl rollout restart deployment peapod --namespace peapod-system >/dev/null
await_hosts
expect "both pods are new" 2 query '[.items[] | select(.metadata.annotations["kubectl.kubernetes.io/restartedAt"])] | length' pods "${HOSTS[@]}"
expect_no_failure

step "Upgrading the plugin under steady requests"
# An empty custom section gives it another digest.
{ cat plugins/workspace/plugin.wasm && printf '\0\5\4next'; } >"$NODE/next.wasm"
digest=$(query .status.digest plugin workspace)
add_plugin workspace "$NODE/next.wasm"
expect "another digest serves" true query ".status.digest != \"$digest\"" plugin workspace
expect_no_failure
touch "$NODE/stop"
wait "${clients[@]}"
expect "the last requests have not failed either" "" cat "$NODE/failures"
for version in v1 v2; do remember "by-$version" "user$(rounds $version),admin" 2Gi; done
await_values

step "A cold start"
stop_hosts_and_store_in_v1 cold
scale_hosts 2
await "the Workspace that is stored in v1 is reconciled" grace bound_users cold
await_values

step "Uninstalling while every host is dead"
old_authority=$(authority)
stop_hosts_and_store_in_v1 orphan
expect "a Workspace cannot be written" "failed calling webhook" refusal "failed calling webhook" write < <(workspace v2 refused ada)
expect "another kind can" configmap/other kubectl create configmap other --output name
helm uninstall peapod --namespace peapod-system >/dev/null
kubectl delete namespace peapod-system --wait=false >/dev/null
await "Peapod's namespace is gone" "" kubectl get namespace peapod-system --ignore-not-found

step "Installing again"
install_with_webhooks
[[ $(authority) != "$old_authority" ]] || fail "expected a new authority"
apply_plugin workspace "$NODE/next.wasm" --output rbac
await "the Workspace that is stored in v1 is reconciled" grace bound_users orphan
await "the plugin is ready" True condition Ready plugin workspace
warning=$(workspace v1 first lin | write 2>&1)
expect "a write in v1 works, with its warning" deprecated grep --only-matching deprecated <<<"$warning"
remember first lin 1Gi
await_values

step "Deleting the Plugin"
kubectl delete plugin workspace --wait=false >/dev/null
await "the deletion is held" DeletionBlocked plugin_reason workspace
await "the metric that the alert reads says so" 'peapod_plugin_ready{plugin="workspace",reason="DeletionBlocked"} 0' readiness_metric
# The API server has cached the others in both versions.
workspace v2 last ada | write
remember last ada,admin 2Gi
await_values

step "Taking the deletion back, and retiring v1 first"
kubectl patch plugin workspace --type merge --patch '{"metadata": {"finalizers": null}}' >/dev/null
add_plugin workspace
add_plugin workspace tests/guests/workspace-v2/plugin.wasm
kubectl delete plugin workspace --wait=false >/dev/null
await "now the Plugin is let go" "" kubectl get plugins --output name
expect "the CRD needs no conversion" "None v2" query '"\(.spec.conversion.strategy) \([.spec.versions[].name] | join(","))"' crd workspaces.examples.peapod.dev
await "every Workspace has its values, with no plugin" "$(cat "$NODE"/workspaces/*)" read_v2
