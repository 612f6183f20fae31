# shellcheck shell=bash
# Installs Peapod and its plugins as docs/installing.md does.

HOSTS=(--namespace peapod-system --selector app.kubernetes.io/name=peapod)

# Every scenario runs Peapod under Pod Security "restricted".
create_peapod_namespace() {
  kubectl create namespace peapod-system
  kubectl label namespace peapod-system pod-security.kubernetes.io/enforce=restricted
  kubectl create configmap registry-ca --namespace peapod-system --from-file "ca.crt=$REGISTRY_CA"
} >/dev/null

# install_peapod [HELM_ARGUMENT...]: installs or upgrades, and waits until the pods are ready. An upgrade keeps no earlier values.
install_peapod() {
  start_install "$@"
  await_hosts
}

# The same, without the wait.
start_install() {
  kubectl get namespace peapod-system &>/dev/null || create_peapod_namespace
  if helm status peapod --namespace peapod-system &>/dev/null; then
    kubectl apply --server-side --force-conflicts --filename deploy/chart/crds
  fi
  helm upgrade --install peapod deploy/chart --namespace peapod-system \
    --set image.tag=test --set registries.ca.configMap=registry-ca "$@"
} >/dev/null

await_hosts() { await "Peapod's pods are up to date and ready" true hosts_are_ready; }

# It counts the pods too, since a workload's status lags behind a deletion.
# shellcheck disable=SC2016
hosts_are_ready() {
  query '[.items[] | select(.kind == "Pod")] as $pods | (.items - $pods) as $workloads
    | ($workloads | all(.status.observedGeneration == .metadata.generation and .status.updatedReplicas == .spec.replicas))
      and ($pods | length) == ($workloads | map(.spec.replicas) | add)
      and ($pods | all(.metadata.deletionTimestamp == null and .status.containerStatuses[0].ready))' \
    deployments,statefulsets,pods "${HOSTS[@]}"
}

host_pods() { query '.items[].metadata.name' pods "${HOSTS[@]}"; }

lease_holder() { query '.spec.holderIdentity // ""' lease peapod --namespace peapod-system; }
leader_pod() { lease_holder | cut -d_ -f1; }

# apply_plugin NAME FILE [MANIFESTS_ARGUMENT...]: pushes a .wasm, and applies its Plugin, ServiceAccount and RBAC.
apply_plugin() {
  local image
  image=$(push_plugin "$1" "$2")
  peapod manifests --registry-ca "$REGISTRY_CA" "$image" "${@:3}" | kubectl apply --filename - >/dev/null
}

# add_plugin NAME [FILE [MANIFESTS_ARGUMENT...]]: the same, and waits until it is ready. FILE defaults to the shipped plugin.
add_plugin() {
  apply_plugin "$1" "${2:-plugins/$1/plugin.wasm}" "${@:3}"
  await "the plugin $1 is ready" True condition Ready plugin "$1"
}

# plugin_reason NAME: the reason of its condition Ready.
plugin_reason() { query '.status.conditions[]? | select(.type == "Ready") | .reason' plugin "$1"; }

# greet NAME WHO: creates or edits a Greeting.
greet() {
  kubectl apply --server-side --filename - >/dev/null <<YAML
{apiVersion: examples.peapod.dev/v1, kind: Greeting, metadata: {name: $1}, spec: {name: "$2"}}
YAML
}

greeting() { query .data.message configmap "$1"; }

# await_greeting NAME WHO: shows that the plugin greeting serves.
await_greeting() {
  greet "$1" "$2"
  await "the Greeting $1 is reconciled to '$2'" "Hello, $2!" greeting "$1"
}
