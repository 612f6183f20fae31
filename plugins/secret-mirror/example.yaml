apiVersion: v1
kind: Secret
metadata:
  name: registry
  annotations:
    secret-mirror.peapod.dev/to: pulls-images=true
stringData:
  password: not-a-real-password
---
apiVersion: v1
kind: Namespace
metadata:
  name: checkout
  labels:
    pulls-images: "true"
  annotations:
    secret-mirror.peapod.dev/accept-from: default
