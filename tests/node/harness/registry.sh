# shellcheck shell=bash
# A registry on the node, with TLS from an authority of its own.

REGISTRY=registry.test
REGISTRY_CA=$NODE/registry/ca.crt

configure_registry() (
  mkdir "$NODE/registry" && cd "$NODE/registry" || exit
  local certificate=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30)
  "${certificate[@]}" -keyout ca.key -out ca.crt -subj /CN=registry-ca
  "${certificate[@]}" -keyout tls.key -out tls.crt -subj "/CN=$REGISTRY" -CA ca.crt -CAkey ca.key \
    -addext basicConstraints=CA:FALSE -addext "subjectAltName=DNS:$REGISTRY"
  cat >config.yaml <<YAML
version: 0.1
storage: {filesystem: {rootdirectory: $PWD/data}}
http: {addr: "$NODE_IP:443", tls: {certificate: $PWD/tls.crt, key: $PWD/tls.key}}
YAML
)

registry_state() {
  local status=0
  curl --silent --fail --output /dev/null --max-time 20 --cacert "$REGISTRY_CA" "https://$REGISTRY/v2/" || status=$?
  case $status in 0) echo up ;; 7) echo down ;; *) echo "curl's error $status" ;; esac
}

start_registry() {
  [[ -d $NODE/registry ]] || configure_registry 2>>"$NODE/registry.log"
  docker-registry serve "$NODE/registry/config.yaml" >>"$NODE/registry.log" 2>&1 </dev/null &
  echo $! >"$NODE/registry/pid"
  disown
  await "the registry is up" up registry_state
}

stop_registry() {
  kill -KILL "$(<"$NODE/registry/pid")"
  await "the registry is down" down registry_state
}

# push_plugin NAME FILE: prints the reference with its digest.
push_plugin() { peapod push --registry-ca "$REGISTRY_CA" "$2" "$REGISTRY/plugins/$1:test"; }
