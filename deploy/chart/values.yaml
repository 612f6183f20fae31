# A cluster has one installation, so the objects' names do not depend on the release's.

image:
  # Build it with `make image`, push it to a registry of yours, and name that here.
  repository: localhost/peapod
  # Left empty, the chart's appVersion.
  tag: ""
  # Wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
# For the host's image, as [{name: SECRET}]. A plugin has its own pullSecret.
imagePullSecrets: []

# By name, each as `peapod manifests -o values` prints it: spec, labels, annotations and rbac.
plugins: {}

# Names of shards beside the default one, each with a Deployment of its own.
# A Plugin picks one with the label peapod.dev/shard.
shards: []
# For each shard. One leads and the others stand by, so more of them add no throughput.
replicas: 2
# The time for which a shard goes unserved after its leader dies.
leaseDuration: 15s

# For /healthz, /readyz and /metrics. On an IPv6 cluster, "[::]:8080".
listen: 0.0.0.0:8080

log:
  level: info
  format: json

# Where plugins are pulled from.
registries:
  # A ConfigMap with certificate authorities in PEM, trusted beside the image's own.
  ca:
    configMap: ""
    key: ca.crt
  # Hosts without TLS, such as registry.lab.example.com:5000.
  plainHttp: []
  # Tried in order before the registry itself: {registry.example.com: [mirror.example.com/prefix]}.
  mirrors: {}
  timeout: 5m

# Pulled plugins and their compiled code. A pod that outgrows the limit is evicted.
cache:
  dir: /var/cache/peapod
  sizeLimit: 2Gi

# The limit is far above the request because compiling a plugin briefly takes several hundred MiB,
# and the host lets each of its two compilers reach 2Gi before it refuses the plugin.
resources:
  requests:
    cpu: 100m
    memory: 256Mi
  limits:
    memory: 5Gi

# The first two need the Prometheus operator. The labels are those that it, or Grafana's sidecar, selects on.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
podAnnotations: {}
podLabels: {}
# Each as --flag or --flag=value.
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
