# shellcheck shell=bash
# A throwaway Kubernetes control plane on loopback. It has no nodes, so Pods never run.
# Sourcing this makes the folder $CLUSTER; when the shell exits, all that it started stops and the folder goes.

CLUSTER=$(mktemp -d "${TMPDIR:-/tmp}/peapod-cluster.XXXXXX")
started=()
# Further flags for the API server, and the names in its certificate. Set them before it starts.
api_server_flags=()
api_server_names=IP:127.0.0.1

# stop_programs [COUNT]: all but the first COUNT. None of them needs a graceful stop.
stop_programs() {
  local later=("${started[@]:${1:-0}}")
  ((${#later[@]} == 0)) || { kill -KILL "${later[@]}" && wait "${later[@]}"; } 2>/dev/null || true
  started=("${started[@]:0:${1:-0}}")
}

stop_all() {
  trap '' INT TERM HUP PIPE
  stop_programs
  rm -rf "$CLUSTER"
}
trap stop_all EXIT
trap 'exit 130' INT TERM HUP PIPE

# in_background PROGRAM ARGUMENT...: its output goes to $CLUSTER/PROGRAM.log.
in_background() {
  # Go's default saves memory at the processor's expense, and tests are short of the latter.
  GOGC=400 GOMEMLIMIT=${GOMEMLIMIT:-900MiB} "$@" >>"$CLUSTER/$1.log" 2>&1 </dev/null &
  started+=($!)
}

# Sets $port to one below the range that the kernel hands out, and not in use.
pick_port() {
  port=$((${port:-20000 + RANDOM % 10000} + 1))
  while grep -qs "$(printf ':%04X ' "$port")" /proc/net/tcp /proc/net/tcp6; do port=$((port + 1)); done
}

make_credentials() {
  openssl genrsa -out accounts.key 2048
  # rustls refuses a CA's certificate as a server's own, so the server gets a leaf.
  openssl req -x509 -newkey rsa:2048 -nodes -keyout ca.key -out ca.crt -subj /CN=peapod-local -days 30
  openssl req -x509 -newkey rsa:2048 -nodes -keyout server.key -out server.crt -subj /CN=apiserver -days 30 \
    -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE -addext "subjectAltName=$api_server_names"
  echo "$token,admin,admin,system:masters" >tokens.csv
}

start_api_server() {
  local token
  token=$(openssl rand -hex 16)
  (cd "$CLUSTER" && make_credentials) 2>"$CLUSTER/openssl.log" || { cat "$CLUSTER/openssl.log" >&2; exit 1; }
  pick_port && etcd=http://127.0.0.1:$port
  pick_port && peer=http://127.0.0.1:$port
  pick_port && api_port=$port

  export KUBECONFIG=$CLUSTER/kubeconfig KUBECACHEDIR=$CLUSTER/kubectl-cache
  unset HTTPS_PROXY https_proxy HTTP_PROXY http_proxy
  cat >"$KUBECONFIG" <<JSON
{"apiVersion": "v1", "kind": "Config", "current-context": "local",
 "clusters": [{"name": "local", "cluster": {"server": "https://127.0.0.1:$api_port", "certificate-authority": "$CLUSTER/ca.crt"}}],
 "users": [{"name": "admin", "user": {"token": "$token"}}],
 "contexts": [{"name": "local", "context": {"cluster": "local", "user": "admin"}}]}
JSON
  cat >"$CLUSTER/audit-policy.yaml" <<YAML
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: None, users: ["system:apiserver"]}, {level: Metadata}]
YAML
  run_api_server
}

run_api_server() {
  in_background etcd --unsafe-no-fsync --data-dir "$CLUSTER/etcd" --listen-client-urls "$etcd" --advertise-client-urls "$etcd" \
    --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" --initial-cluster "default=$peer"
  # Readers of the audit log keep an offset, so it must never rotate. A size of 0 means 100 MB.
  in_background kube-apiserver --etcd-servers "$etcd" --bind-address 127.0.0.1 --secure-port "$api_port" \
    --advertise-address 127.0.0.1 --endpoint-reconciler-type none --service-cluster-ip-range 10.96.0.0/16 \
    --tls-cert-file "$CLUSTER/server.crt" --tls-private-key-file "$CLUSTER/server.key" \
    --token-auth-file "$CLUSTER/tokens.csv" --client-ca-file "$CLUSTER/ca.crt" --authorization-mode RBAC \
    --service-account-issuer https://peapod.invalid --service-account-key-file "$CLUSTER/accounts.key" \
    --service-account-signing-key-file "$CLUSTER/accounts.key" \
    --enable-admission-plugins OwnerReferencesPermissionEnforcement \
    --audit-policy-file "$CLUSTER/audit-policy.yaml" --audit-log-path "$CLUSTER/audit.log" --audit-log-maxsize 1000000 \
    "${api_server_flags[@]}"

  local deadline=$((SECONDS + 120))
  until kubectl get --raw /readyz >/dev/null 2>&1; do
    if ((SECONDS > deadline)) || ! kill -0 "${started[-1]}" 2>/dev/null; then
      tail -n 20 "$CLUSTER"/{etcd,kube-apiserver}.log >&2
      echo "error: the API server did not come up; its log is above" >&2
      exit 1
    fi
    sleep 0.3
  done
}

# Its garbage collector learns of CRDs that come later only every 30 seconds.
start_controller_manager() {
  in_background kube-controller-manager --kubeconfig "$KUBECONFIG" --secure-port 0 --leader-elect=false \
    --flex-volume-plugin-dir "$CLUSTER/volume-plugins" --service-account-private-key-file "$CLUSTER/accounts.key" \
    --root-ca-file "$CLUSTER/ca.crt" --kube-api-qps 200 --kube-api-burst 400
}
