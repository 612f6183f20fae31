# shellcheck shell=bash
# With persistence, plugins serve again after the loss of every pod and the registry, but never from a changed file.

replace_all_pods() {
  local old
  old=$(query '[.items[].metadata.uid]' pods "${HOSTS[@]}")
  kubectl delete pods "${HOSTS[@]}" --wait=false >/dev/null
  await "both pods are replaced" "2 new of 2" query "[.items[].metadata.uid] | \"\(. - $old | length) new of \(length)\"" pods "${HOSTS[@]}"
}

create_volume first
create_volume second
install_peapod --set persistence.enabled=true
add_plugin greeting
await_greeting hello before

digest=$(sha256sum plugins/greeting/plugin.wasm | cut -d' ' -f1)
stored=("$NODE"/volumes/{first,second}/"$digest.blob")
stored_digests() { sha256sum "${stored[@]}" | cut -d' ' -f1 | uniq; }
await "leader and standby have both stored the plugin" "$digest" stored_digests

stop_registry
replace_all_pods
await_hosts
await_greeting hello "without a registry"

step "Changing the stored plugin"
# It stays a plugin that works, so only its digest can give it away.
LC_ALL=C sed 's/Hello, /Howdy, /' plugins/greeting/plugin.wasm >"$NODE/changed.wasm"
changed_greeting() { peapod render "$NODE/changed.wasm" plugins/greeting/example.yaml | grep -o 'H[a-z]*, World!'; }
expect "the changed plugin would greet differently" "Howdy, World!" changed_greeting
for file in "${stored[@]}"; do cat "$NODE/changed.wasm" >"$file"; done
replace_all_pods
greet hello "after the change"
await "the Plugin says that it needs the registry" PullFailed plugin_reason greeting
expect "nothing has reconciled the Greeting" "Hello, without a registry!" greeting hello

start_registry
await "the real plugin serves once the registry is back" "Hello, after the change!" greeting hello
await "both stored files are repaired" "$digest" stored_digests
await_hosts
