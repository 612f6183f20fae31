# Goes where `flux bootstrap` looks. Each folder waits for the one whose CRDs it needs. docs/gitops.md explains the layout.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: peapod
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./peapod
  interval: 10m
  retryInterval: 1m
  prune: true
  wait: true
  timeout: 5m
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: peapod-plugins
  namespace: flux-system
spec:
  dependsOn: [{name: peapod}]
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./plugins
  interval: 10m
  retryInterval: 1m
  prune: true
  wait: true
  timeout: 5m
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: apps
  namespace: flux-system
spec:
  dependsOn: [{name: peapod-plugins}]
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./apps
  interval: 10m
  retryInterval: 1m
  prune: true
  wait: true
  timeout: 5m
