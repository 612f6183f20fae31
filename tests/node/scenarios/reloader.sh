# shellcheck shell=bash
# The reloader plugin restarts Pods when their ConfigMap or Secret changes, and they then see the new value.

# Variables are set when a container starts, so only a new Pod can show new ones.
seen_by() { kubectl exec "deployment/$1" -- sh -c "echo \$LEVEL \$TOKEN"; }

create_deployment() {
  kubectl create --filename - >/dev/null <<YAML
apiVersion: apps/v1
kind: Deployment
metadata: {name: $1, annotations: $2}
spec:
  selector: {matchLabels: {app: $1}}
  template:
    metadata: {labels: {app: $1}}
    spec:
      terminationGracePeriodSeconds: 0
      containers: [{name: app, image: "localhost/busybox:test", envFrom: [{configMapRef: {name: api}}, {secretRef: {name: api}}]}]
YAML
}

kubectl create configmap api --from-literal LEVEL=info >/dev/null
kubectl create secret generic api --from-literal TOKEN=first >/dev/null
create_deployment api '{reloader.peapod.dev/enabled: "true"}'
create_deployment other '{}'
install_peapod --set replicas=1
add_plugin reloader
for name in api other; do await "$name starts with the first values" "info first" seen_by $name; done
await "the plugin has seen those values" true query '.metadata.annotations | tostring | contains("ConfigMap api")' deployment api

kubectl patch configmap api --patch '{"data": {"LEVEL": "debug"}}' >/dev/null
await "api sees the ConfigMap's new value" "debug first" seen_by api
kubectl patch secret api --patch '{"stringData": {"TOKEN": "second"}}' >/dev/null
await "api sees the Secret's new value" "debug second" seen_by api
expect "it was rolled out once for each change" 3 query '.items | length' replicasets --selector app=api
expect "a Deployment with no annotation was left alone" "info first" seen_by other
