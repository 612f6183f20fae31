# A Workspace as v1 shows it, after a client has changed its owner.
format: 1
user: {username: alan, groups: [research]}
objects:
  - {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, provisioner: example.com/disk}
subject:
  apiVersion: examples.peapod.dev/v1
  kind: Workspace
  metadata:
    name: research
    annotations:
      peapod.dev/preserved-04e9bd6dce21b00a: '{"apiVersion":"examples.peapod.dev/v2","converted":{"spec":{"owners":["ada"]}},"original":{"spec":{"owners":["ada","grace"]}}}'
      peapod.dev/preserved-106c6857a2ec4101: '{"apiVersion":"examples.peapod.dev/v2","converted":{"spec":{"storage":{}}},"original":{"spec":{"storage":{"className":"fast"}}}}'
  spec: {owner: alan, size: 2Gi}
expect:
  refused: []
  warnings: []
  spec:
    owners: [alan, grace]
    storage: {size: 2Gi, className: fast}
  converted:
    v1: {owner: alan, size: 2Gi}
steps:
  - patch: {spec: {storage: {className: slow}}}
  - expect:
      refused: ['spec.storage.className: there is no StorageClass "slow"']
      subject: {spec: {storage: {className: fast}}}
