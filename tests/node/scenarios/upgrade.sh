# shellcheck shell=bash
# An upgrade from 0.1.0 changes no child. The frozen files are that version's rendered chart, its build of the plugin
# website, and the objects that it left in a cluster after it had served a Website and others had edited two children.

frozen=tests/frozen/0.1.0/cluster

frozen_digest() { cat $frozen/{chart/Chart.yaml,chart/*/*,state.jsonl,website.wasm} | sha256sum | cut -d' ' -f1; }
frozen_objects() { jq --compact-output --raw-output "$1" $frozen/state.jsonl; }

# Straight into etcd, since the API server would give each object a new uid and another field manager.
restore() {
  local key object
  frozen_objects "select($1)" | while read -r object; do
    key=$(jq --raw-output '(.kind | ascii_downcase) as $kind | (.apiVersion | split("/")[0]) as $group
      | ({service: "services/specs", ingress: "ingress"}[$kind] // "\($kind)s") as $folder
      | ["/registry", ($group | select(test("peapod|apiextensions"))), $folder, .metadata.namespace // empty, .metadata.name] | join("/")' <<<"$object")
    jq --compact-output 'del(.metadata.resourceVersion)' <<<"$object" | etcdctl put "$key" >/dev/null
  done
}

CHILDREN=configmaps,secrets,services,ingresses,deployments
child_uids() { query '[.items[].metadata.uid] | sort[]' $CHILDREN --selector peapod.dev/owner; }
# Whole objects: any write that changes one also changes its resourceVersion.
site_objects() { query .items $CHILDREN,replicasets,pods --selector app.kubernetes.io/instance=blog --show-managed-fields; }
has_reconciled() {
  fetch "http://$(query .status.podIP pod "$(leader_pod)" --namespace peapod-system):8080/metrics" |
    awk '/^controller_runtime_reconcile_total.*"success"/ && $2 > 0 {print "yes"}'
}

expect "the frozen files are as they were made; mend the host, never these" \
  020a788647733b7e823bb842526f39bac68ec9c9ac7c5ed4235a6347c70016cd frozen_digest
expect "the plugin is in the registry under the digest that the Plugin names" \
  "$(frozen_objects 'select(.kind == "Plugin") | .spec.image')" push_plugin website $frozen/website.wasm

# The old image is not on the node, so these pods never start.
create_peapod_namespace
helm install peapod $frozen/chart --namespace peapod-system >/dev/null
load_image nginx
restore '.kind == "CustomResourceDefinition"'
await "the Website kind is served" 0 query '.items | length' websites
restore '.kind != "CustomResourceDefinition"'
await "the six children are back, with their uids" "$(frozen_objects 'select(.metadata.ownerReferences) | .metadata.uid' | sort)" child_uids
# The server stores each one anew at its first write, even an empty one, which would look like a change.
kubectl get $CHILDREN --selector peapod.dev/owner --output name | xargs -I{} kubectl patch {} --type merge --patch '{ }' >/dev/null

site=(http://blog.default.svc.cluster.local --user "admin:$(frozen_objects 'select(.kind == "Secret") | .data.password | @base64d')")
await "the site serves" "<h1>My blog</h1>" fetch "${site[@]}"
await "its Deployment has settled" true query '.status.availableReplicas == 1 and (.status.conditions | any(.reason == "NewReplicaSetAvailable"))' deployment blog
before=$(site_objects)

install_peapod
await "the new version has reconciled the Website" yes has_reconciled
expect "no child and no Pod has changed" "$before" site_objects
expect "the Plugin is ready" True condition Ready plugin website
expect "the Website is ready" True condition Ready website blog
expect "the old password still works" "<h1>My blog</h1>" fetch "${site[@]}"

uids=$(child_uids)
kubectl patch website blog --type merge --patch '{"spec": {"content": "<h1>News</h1>"}}' >/dev/null
await "an edit reaches the old child" "<h1>News</h1>" query '.data["index.html"]' configmap blog-site
expect "it replaced no child" "$uids" child_uids
kubectl patch website blog --type merge --patch '{"spec": {"ingress": null}}' >/dev/null
await "an old child that is no longer wanted is deleted" 0 query '.items | length' ingresses
