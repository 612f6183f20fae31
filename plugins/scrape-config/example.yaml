apiVersion: examples.peapod.dev/v1
kind: ScrapeConfig
metadata:
  name: prometheus
spec:
  namespaceSelector:
    matchLabels:
      monitored: "true"
---
apiVersion: examples.peapod.dev/v1
kind: Monitor
metadata:
  name: shop
spec:
  service:
    name: shop
    port: 8080
  labels:
    team: checkout
