# Replace the repositories and the image with your own. docs/gitops.md explains the layout.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: peapod
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/ops/peapod.git
    targetRevision: main
    path: deploy/chart
    helm:
      valuesObject:
        image: {repository: registry.example.com/peapod}
        persistence: {enabled: true}
        flowSchema: {enabled: true}
  destination: {name: in-cluster, namespace: peapod-system}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true]
    managedNamespaceMetadata:
      labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: peapod-plugins
  namespace: argocd
spec:
  project: default
  source: {repoURL: "https://git.example.com/ops/cluster.git", targetRevision: main, path: plugins}
  destination: {name: in-cluster, namespace: peapod-system}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    # The first sync fails until the chart has installed the Plugin CRD.
    retry: {limit: 5, backoff: {duration: 15s, factor: 2, maxDuration: 2m}}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: apps
  namespace: argocd
spec:
  project: default
  source: {repoURL: "https://git.example.com/ops/cluster.git", targetRevision: main, path: apps}
  destination: {name: in-cluster, namespace: default}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    # The first sync fails until the plugins have installed their CRDs.
    retry: {limit: 8, backoff: {duration: 15s, factor: 2, maxDuration: 2m}}
