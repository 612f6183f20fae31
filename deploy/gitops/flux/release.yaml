# Goes into the folder peapod/ of your repository. Replace the URL and the image with your own.
apiVersion: v1
kind: Namespace
metadata:
  name: peapod-system
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
# These two stay out of peapod-system, where the host can read every Secret.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: peapod
  namespace: flux-system
spec:
  interval: 10m
  url: https://git.example.com/ops/peapod.git
  ref: {branch: main}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: peapod
  namespace: flux-system
spec:
  interval: 10m
  releaseName: peapod
  targetNamespace: peapod-system
  chart:
    spec:
      chart: ./deploy/chart
      sourceRef: {kind: GitRepository, name: peapod}
      # Otherwise a commit counts only if it changes the chart's version.
      reconcileStrategy: Revision
  # Helm by itself never upgrades a CRD.
  install: {crds: CreateReplace}
  upgrade: {crds: CreateReplace}
  values:
    image: {repository: registry.example.com/peapod}
    persistence: {enabled: true}
    flowSchema: {enabled: true}
