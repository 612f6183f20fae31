# shellcheck shell=bash
# Under steady edits, a new plugin, an upgrade, a drain and a kill -9 lose no edit and replace no child.

# Each Greeting is edited once, a few rounds after it is created, so no later edit can hide a lost one.
LAG=5

edit_steadily() {
  local round
  for ((round = 1; ; round++)); do
    greet "g$round" created
    ((round <= LAG)) || greet "g$((round - LAG))" edited
    echo "$round" >>"$NODE/rounds"
    [[ ! -e $NODE/stop ]] || return 0
    sleep 0.5
  done
}

rounds() { wc -l <"$NODE/rounds"; }
has_passed_round() { (($(rounds) > $1)) && echo yes; }
unserved() {
  query "[range(1; $1 + 1) | \"g\(.)\"] - [.items[] | select(.data.message == \"Hello, edited!\") | .metadata.name] | join(\" \")" configmaps
}

# It follows each disruption, since the next leader's fresh start would repair a loss.
await_edits() {
  local edited
  await "the edits go on" yes has_passed_round $(($(rounds) + 1 > LAG ? $(rounds) + 1 : LAG))
  edited=$(($(rounds) - LAG))
  await "all $edited edits so far have reached their children" "" unserved $edited
}

has_other_leader() { query ".spec.holderIdentity | . != null and . != \"$1\"" lease peapod --namespace peapod-system; }
site_uids() { query '.items[] | "\(.kind) \(.metadata.name) \(.metadata.uid)"' configmaps,secrets,deployments,services,pods --selector app.kubernetes.io/instance=blog; }
evict() {
  kubectl create --raw "/api/v1/namespaces/peapod-system/pods/$1/eviction" --filename - 2>&1 \
    <<<"{\"apiVersion\": \"policy/v1\", \"kind\": \"Eviction\", \"metadata\": {\"name\": \"$1\"}}" || true
}

load_image nginx
install_peapod
add_plugin greeting
kubectl get configmaps --selector peapod.dev/owner --watch --output 'jsonpath={.metadata.name} {.metadata.uid}{"\n"}' >"$NODE/uids" &
: >"$NODE/rounds"
edit_steadily &
editor=$!

step "Adding a plugin"
add_plugin website
kubectl apply --filename - >/dev/null <<<'{apiVersion: examples.peapod.dev/v1, kind: Website, metadata: {name: blog}, spec: {image: "localhost/nginx:test"}}'
await "the Website is ready" True condition Ready website blog
site=$(site_uids)
expect "it has five children and a Pod" 6 wc -l <<<"$site"
await_edits

step "helm upgrade"
install_peapod --set podLabels.upgraded=once
expect "it replaced both pods" 2 query '.items | length' pods --namespace peapod-system --selector upgraded
await_edits

step "Draining the leader"
holder=$(lease_holder)
kubectl label pod "$(leader_pod)" --namespace peapod-system drained= >/dev/null
kubectl drain node --pod-selector drained --delete-emptydir-data --timeout "${PATIENCE}s" >/dev/null
await "the standby leads" true has_other_leader "$holder"
expect "the disruption budget keeps the last pod" \
  "Error from server (TooManyRequests): Cannot evict pod as it would violate the pod's disruption budget." evict "$(leader_pod)"
await_edits
kubectl uncordon node >/dev/null
await_hosts

step "Killing the leader"
holder=$(lease_holder) killed=$(leader_pod)
kill -KILL "$(pod_pid "$killed")"
await "the kubelet saw it die" 137 container_status "$killed" .lastState.terminated.exitCode
await "another process leads" true has_other_leader "$holder"
await_edits

touch "$NODE/stop"
wait $editor
await "every child has its Greeting's last value" "$(query '.items[] | "\(.metadata.name) Hello, \(.spec.name)!"' greetings)" \
  query '.items[] | select(.data.message) | "\(.metadata.name) \(.data.message)"' configmaps
await "each ConfigMap has had one uid throughout" \
  "$(query '.items[] | "\(.metadata.name) \(.metadata.uid)"' configmaps --selector peapod.dev/owner | sort)" sort -u "$NODE/uids"
expect "the Website has the same children and Pod" "$site" site_uids
expect "it still serves" "<h1>It works</h1>" fetch http://blog.default.svc.cluster.local
