# The first release's defaults, which `helm upgrade --reuse-values` puts in place of today's. Never edit it.
image:
  repository: localhost/peapod
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
plugins: {}
shards: []
replicas: 2
leaseDuration: 15s
listen: 0.0.0.0:8080
log:
  level: info
  format: json
registries:
  ca:
    configMap: ""
    key: ca.crt
  plainHttp: []
  mirrors: {}
  timeout: 5m
cache:
  dir: /var/cache/peapod
  sizeLimit: 2Gi
resources:
  requests:
    cpu: 100m
    memory: 256Mi
  limits:
    memory: 5Gi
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
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
