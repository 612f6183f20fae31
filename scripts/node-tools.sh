# shellcheck shell=bash
# The programs that make up a node. Source it after scripts/tools.sh.

# debian_package NAME: prints the folder in which the package is unpacked.
debian_package() {
  local name=debian-$1
  [[ -e $DEV_DIR/$name/.complete ]] || { debian_program "$name" "$1" && touch "$DEV_DIR/$name/.complete"; }
  echo "$DEV_DIR/$name"
}

# conda_prefix NAME PACKAGE...: prints the folder of these conda-forge packages, and leaves PATH alone.
conda_prefix() (
  conda_env "$@"
  dirname "${PATH%%:*}"
)

need_node_tools() {
  local package folder
  need_kubernetes
  conda_env node-programs runc=1.4.1 cni-plugins=1.3.0 coredns=1.8.4 jq=1.8 curl=8
  export CNI_PLUGINS=${PATH%%/bin:*}/lib/cni IPTABLES_LIBRARIES=
  for package in containerd busybox-static iptables; do
    folder=$(debian_package $package) || exit
    PATH=$folder/usr/bin:$folder/bin:$folder/usr/sbin:$folder/sbin:$PATH
  done
  XTABLES_LIBDIR=$(echo "$folder"/usr/lib/*/xtables)
  export XTABLES_LIBDIR
  for package in libxtables12 libnftnl11 libmnl0; do
    folder=$(debian_package $package) || exit
    IPTABLES_LIBRARIES+=${IPTABLES_LIBRARIES:+:}$(echo "$folder"/usr/lib/*-linux-*)
  done
}

need_root() { ((EUID == 0)) || die "a node needs root, for its namespaces and cgroups: run this with sudo"; }
