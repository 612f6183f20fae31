# shellcheck shell=bash
# Makes images from folders, since a node with no route out can pull none.

# busybox_root FOLDER: a root filesystem with a shell and its usual commands.
busybox_root() {
  local command
  install -D "$(command -v busybox)" "$1/bin/busybox"
  for command in $(busybox --list); do [[ $command == busybox ]] || ln -s busybox "$1/bin/$command"; done
  install -d -m 1777 "$1/tmp"
}

# pack_image ARCHIVE NAME CONFIG TAR_ARGUMENT...: CONFIG is the image's `config` in JSON, and tar makes its one layer.
pack_image() {
  local folder digest
  folder=$(mktemp -d)
  tar --create --file "$folder/layer.tar" --mode go+rX "${@:4}"
  digest=$(openssl dgst -sha256 -r "$folder/layer.tar" | cut -d' ' -f1)
  jq -n --argjson config "$3" --arg layer "sha256:$digest" --arg architecture "$(dpkg --print-architecture)" \
    '{os: "linux", $architecture, $config, rootfs: {type: "layers", diff_ids: [$layer]}}' >"$folder/config.json"
  jq -n --arg name "$2" '[{Config: "config.json", RepoTags: [$name], Layers: ["layer.tar"]}]' >"$folder/manifest.json"
  tar --create --file "$1" --directory "$folder" manifest.json config.json layer.tar
  rm -r "$folder"
}
