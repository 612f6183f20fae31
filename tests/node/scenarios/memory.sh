# shellcheck shell=bash
# Under a limit of 256Mi, a plugin that is costly to compile and one that floods memory harm only themselves.

# A module of 60,000 empty functions, as a section of a component. Compiling it takes about 300 MiB.
costly_module() {
  python3 -c '
import sys
def number(value): return bytes(value >> shift & 127 | (shift < 21) << 7 for shift in (0, 7, 14, 21))
def section(kind, body): return bytes([kind]) + number(len(body)) + body
def items(kind, count, item): return section(kind, number(count) + item * count)
module = b"\0asm\1\0\0\0" + items(1, 1, b"\x60\0\0") + items(3, 60_000, b"\0") + items(10, 60_000, b"\2\0\x0b")
sys.stdout.buffer.write(section(1, module))'
}

# flood NAME STEPS: the puppet's subjects are Pods, and these never start.
flood() {
  kubectl run "$1" --image none --annotations "puppet/steps=$2" --overrides '{"spec": {"schedulingGates": [{"name": "test/never"}]}}' >/dev/null
}
told() { query "[.items[] | select(.reason == \"LimitExceeded\" and (.message | test(\"$1\"))) | .involvedObject.name] | unique | join(\" \")" events; }
advice() { query '.status.conditions[] | select(.type == "Ready") | .message | capture("at least (?<limit>[0-9]+[MG]i)").limit' plugin "$1"; }

install_peapod --set replicas=1 --set resources.limits.memory=256Mi
pod=$(host_pods)
expect "the pod's cgroup has the limit" $((256 << 20)) pod_memory "$pod" limit
add_plugin greeting
add_plugin puppet tests/guests/puppet/plugin.wasm --namespaces default
kubectl patch plugin puppet --type merge --patch '{"spec": {"limits": {"memory": "1Gi"}}}' >/dev/null
await "the puppet may ask for 1Gi" True condition Ready plugin puppet

{ cat plugins/website/plugin.wasm && costly_module; } >"$NODE/costly.wasm"
apply_plugin website "$NODE/costly.wasm"
# In pages of 64 KiB. The first four are each larger than the pod, and the others are together.
for name in a b c d; do flood "large-$name" '[["stain", 8000]]'; done
for name in a b c d; do flood "slow-$name" '[["stain", 1100], ["sleep"]]'; done
await_greeting hello "in the flood"

await "the costly plugin does not load" LoadFailed plugin_reason website
expect "it is told the limit that it needs" 1Gi advice website
await "the large calls are told the limit that they need" "large-a large-b large-c large-d" told "raise the host's memory limit to at least"
await "the others have each had their turn" "slow-a slow-b slow-c slow-d" told "time limit of 5s"
await_greeting hello "after the flood"
expect "the container has not restarted" 0 restart_count "$pod"
expect "the kernel has killed nothing" 0 oom_kills "$pod"
step "the pod took at most $(($(pod_memory "$pod" peak) >> 20)) MiB"
