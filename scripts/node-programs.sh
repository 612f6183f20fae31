# shellcheck shell=bash
# Configures and starts a node's programs, beside the control plane of scripts/control-plane.sh.

start_containerd() {
  mkdir "$NODE/cni"
  cat >"$NODE/cni/pods.conflist" <<JSON
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{
  "type": "bridge", "bridge": "pods", "isDefaultGateway": true,
  "ipam": {"type": "host-local", "subnet": "$POD_CIDR"}}]}
JSON
  cat >"$NODE/containerd.toml" <<TOML
version = 2
root = "$NODE/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/busybox:test"
# It would load a profile into the machine's kernel.
disable_apparmor = true
# Root in a container or a small virtual machine may lack these two.
restrict_oom_score_adj = true
disable_hugetlb_controller = true

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "$CNI_PLUGINS"
conf_dir = "$NODE/cni"
TOML
  in_background containerd --config "$NODE/containerd.toml"

  busybox_root "$NODE/busybox"
  pack_image "$NODE/busybox.tar" localhost/busybox:test '{"Env": ["PATH=/bin"], "Cmd": ["sleep", "inf"]}' --directory "$NODE/busybox" .
  until_up containerd ctr images import "$NODE/busybox.tar"
}

start_kubelet() {
  cat >"$NODE/kubelet.yaml" <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
clusterDNS: [$NODE_IP]
clusterDomain: cluster.local
resolvConf: /dev/null
volumePluginDir: $NODE/volume-plugins
# Only the node's own processes and Pods can reach it.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
failCgroupV1: false
failSwapOn: false
# With this it carries on where it may not read the kernel's log or raise its own limits.
featureGates: {KubeletInUserNamespace: true}
# The disk is the machine's: however full it is, no Pod is evicted and no image removed.
evictionHard: {nodefs.available: 0%}
imageGCHighThresholdPercent: 100
YAML
  in_background kubelet --config "$NODE/kubelet.yaml" --kubeconfig "$KUBECONFIG" --root-dir "$NODE/kubelet" --node-ip "$NODE_IP"
}

# Debian's package leaves the usual names to its installation.
link_iptables() {
  local name
  for name in ip{,6}tables{,-save,-restore}; do
    printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" exec xtables-nft-multi %s "$@"\n' "$IPTABLES_LIBRARIES" "$name" >"$NODE/bin/$name"
    chmod +x "$NODE/bin/$name"
  done
}

start_kube_proxy() {
  # The zeros keep it from changing the machine's settings.
  in_background kube-proxy --kubeconfig "$KUBECONFIG" --cluster-cidr "$POD_CIDR" --oom-score-adj 0 \
    --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0
}

# Beside the cluster's names it has registry.test, for a registry on the node.
start_dns() {
  cat >"$NODE/Corefile" <<COREFILE
cluster.local {
  bind $NODE_IP
  kubernetes {
    kubeconfig $KUBECONFIG local
  }
}
test {
  bind $NODE_IP
  hosts /dev/null {
    $NODE_IP registry.test
  }
}
COREFILE
  in_background coredns -conf "$NODE/Corefile"
}

# until_up PROGRAM COMMAND...: repeats the command until it succeeds, or shows the logs.
# shellcheck disable=SC2154 # scripts/control-plane.sh sets $started.
until_up() {
  local deadline=$((SECONDS + 300)) output
  until output=$("${@:2}" 2>&1); do
    if ((SECONDS > deadline)) || (($(jobs -pr | wc -l) < ${#started[@]})); then
      tail -n 10 "$CLUSTER"/{containerd,coredns,kube*}.log >&2
      die "$1 did not come up, or another program ended; their logs are above. '${*:2}' says: $output"
    fi
    sleep 0.3
  done
}
