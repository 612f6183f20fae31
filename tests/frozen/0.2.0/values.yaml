# The chart's values that were added after 0.1.0. This file is never changed.
podSecurityContext: {runAsUser: 20000}
securityContext: {runAsGroup: 20001}
persistence: {enabled: true, storageClass: fast, size: 2Gi, existingClaim: ""}
networkPolicy:
  enabled: true
  metricsFrom: [{podSelector: {}}]
  dns: [{ports: [{port: 1}]}]
  apiServer: [{ports: [{port: 2}]}]
  egress: [{ports: [{port: 3}]}]
flowSchema: {enabled: true}
