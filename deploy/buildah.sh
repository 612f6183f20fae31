# shellcheck shell=bash
# Source it after scripts/tools.sh.

# Puts buildah on PATH, and with it runc and jq. It will not start without netavark, even for a build with no network.
fetch_buildah() {
  conda_env buildah buildah=1.43.0 netavark=1.17.2
  CONTAINERS_HELPER_BINARY_DIR=$(dirname "$(command -v buildah)")/../lib/podman
  export CONTAINERS_HELPER_BINARY_DIR
}
