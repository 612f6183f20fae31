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
  pods:
    matchLabels:
      app.kubernetes.io/instance: shop
    port: http
  labels:
    team: checkout
