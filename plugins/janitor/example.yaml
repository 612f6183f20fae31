apiVersion: v1
kind: ConfigMap
metadata:
  name: scratch
  annotations:
    janitor.peapod.dev/ttl: 5s
