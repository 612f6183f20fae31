# shellcheck shell=bash
# Finds or fetches the programs that building, testing and the demo need. Source it from the
# project's root. Everything lands in one per-user folder, and nothing needs root.

DEV_DIR=${PEAPOD_DEV_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/peapod-dev}
KUBERNETES_VERSION=${KUBERNETES_VERSION:-1.34.3}
CONDA_RUST_VERSION=1.96.0
OLDEST_RUST=95
RATTLER_VERSION=0.30.0
WASM_TARGET=wasm32-unknown-unknown

export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$DEV_DIR/target}
mkdir -p "$DEV_DIR" "$CARGO_TARGET_DIR"

say() { printf '\n==> %s\n' "$*" >&2; }
die() { printf 'error: %s\n' "$*" >&2; exit 1; }
have() { command -v "$1" >/dev/null; }

# conda_env NAME PACKAGE...: puts the programs of these conda-forge packages on PATH.
conda_env() {
  local prefix
  prefix=$DEV_DIR/$1-$(printf '%s\n' "${@:2}" | cksum | cut -d' ' -f1)
  if [[ ! -e $prefix/.complete ]]; then
    say "Fetching ${*:2} into $prefix"
    rm -rf "$prefix"
    conda_install "$prefix" "${@:2}" >&2 || die "cannot fetch ${*:2} from conda-forge; check the network and try again"
    touch "$prefix/.complete"
  fi
  export PATH=$prefix/bin:$PATH
}

conda_install() {
  if have micromamba; then
    micromamba create --yes --root-prefix "$DEV_DIR/mamba" --prefix "$1" --override-channels --channel conda-forge "${@:2}"
    return
  fi
  local rattler=$DEV_DIR/rattler-$RATTLER_VERSION
  python3 -m pip --version >/dev/null 2>&1 || die "install either micromamba, or Python 3.10 or later with pip"
  [[ -d $rattler/rattler ]] || python3 -m pip install --disable-pip-version-check --target "$rattler" "py-rattler==$RATTLER_VERSION" || return
  # _exit, because the library's threads can crash an interpreter that is shutting down.
  PYTHONPATH=$rattler RATTLER_CACHE_DIR=$DEV_DIR/rattler-cache python3 -u -c '
import asyncio, os, sys, rattler
records = asyncio.run(rattler.solve(["conda-forge"], sys.argv[2:], virtual_packages=rattler.VirtualPackage.detect()))
print("installing", *(record.file_name for record in records), sep="\n  ")
asyncio.run(rattler.install(records, sys.argv[1]))
os._exit(0)' "$@"
}

rust_is_recent() { have cargo && (($(rustc --version 2>/dev/null | cut -d. -f2) + 0 >= OLDEST_RUST)) 2>/dev/null; }
rust_has_target() { [[ -d $(rustc --print target-libdir --target $WASM_TARGET) ]]; }

need_rust() {
  if rust_is_recent && ! rust_has_target && have rustup && [[ ! -e $DEV_DIR/rustup-failed ]]; then
    say "Adding Rust's $WASM_TARGET target"
    timeout 180 rustup target add $WASM_TARGET || touch "$DEV_DIR/rustup-failed"
  fi
  if ! rust_is_recent || ! rust_has_target; then
    conda_env rust "rust=$CONDA_RUST_VERSION" "rust-std-$WASM_TARGET=$CONDA_RUST_VERSION"
  fi
  # Checkouts share the build folder, and cargo would take an older checkout's files for unchanged.
  if [[ $(cat "$CARGO_TARGET_DIR/checkout" 2>/dev/null) != "$PWD" ]]; then
    find host plugin-sdk/rust plugins tests \( -name lib.rs -o -name main.rs \) -exec touch {} +
    echo "$PWD" >"$CARGO_TARGET_DIR/checkout"
  fi
}

need_kubernetes() {
  conda_env kubernetes "kubernetes-server=$KUBERNETES_VERSION" "kubernetes-client=$KUBERNETES_VERSION" etcd=3.4.16 openssl=3
}

# The toolchains of the other languages. One that is installed and recent enough is used.
need_languages() {
  python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || conda_env python python=3.12 pip
  { have npm && node -e 'process.exit(+(parseInt(process.versions.node) < 20))'; } || conda_env node nodejs=22
  [[ $(go env GOVERSION 2>/dev/null) =~ ^go1[.](2[4-9]|[3-9][0-9]) ]] || conda_env go go-nocgo=1.25
  { have clang && have wasm-ld && have clang-tidy; } || conda_env clang clang=19.1.7 lld=19.1.7 clang-tools=19.1.7
}

# debian_program PROGRAM PACKAGE...: unpacks the first of these packages that the distribution has, and puts it on PATH.
debian_program() {
  local folder=$DEV_DIR/$1 package
  export PATH=$PATH:$folder/usr/bin
  ! have "$1" || return 0
  have apt-get || die "the tests need $1: install it from its makers or your distribution"
  say "Fetching $1 into $folder"
  local apt=(apt-get -o "Dir::State::Lists=$folder/lists" -o "Dir::Cache=$folder/cache" -o "APT::Sandbox::User=$(id -un)")
  rm -rf "$folder" && mkdir -p "$folder"/{lists,cache/archives}/partial
  "${apt[@]}" update >&2 || true
  for package in "${@:2}"; do (cd "$folder" && "${apt[@]}" download "$package") >&2 && break; done
  dpkg-deb -x "$folder"/*.deb "$folder" || die "cannot fetch $1; check the network, or put one on PATH"
  rm -rf "$folder"/{lists,cache,*.deb}
}

# conda-forge's Prometheus has no promtool.
need_promtool() { debian_program promtool promtool prometheus; }

need_registry_tools() {
  debian_program docker-registry docker-registry
  conda_env oci oras=1.2.3 cosign=3.0.4
}

# Builds peapod and puts it on PATH.
need_peapod() {
  need_rust
  say "Building peapod (the first build takes a few minutes)"
  cargo build --locked
  export PATH=$CARGO_TARGET_DIR/debug:$PATH PEAPOD_CACHE_DIR=$DEV_DIR/compiled
}

need_optimised_peapod() {
  need_rust
  say "Building an optimised peapod (the first build takes ten minutes or more)"
  cargo build --locked --release
  export PATH=$CARGO_TARGET_DIR/release:$PATH
}

# build_plugins DIR...: guests have a build folder of their own, so their profile evicts nothing.
build_plugins() {
  say "Building plugins"
  local project
  for project; do CARGO_TARGET_DIR=$CARGO_TARGET_DIR/guests peapod build "$project"; done
}
