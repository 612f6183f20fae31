# shellcheck shell=bash
# What running and linting the benchmark share. Source it from the project's root.
source scripts/tools.sh

BENCH_DIR=$DEV_DIR/bench
# shellcheck disable=SC2034 # For the scripts that source this.
PEER=(--locked --manifest-path bench/operators/kube-rs/Cargo.toml)
export GOWORK=off

need_bench_python() {
  local environment=$BENCH_DIR/python
  if ! cmp --silent bench/requirements.txt "$environment/installed"; then
    python3 -m venv --clear "$environment"
    "$environment/bin/python" -m pip install --quiet --disable-pip-version-check --requirement bench/requirements.txt
    cp bench/requirements.txt "$environment/installed"
  fi
  export PATH=$environment/bin:$PATH
}

build_controller_runtime() {
  go -C bench/operators/controller-runtime build -ldflags=-s -o "$BENCH_DIR/release/controller-runtime"
}
