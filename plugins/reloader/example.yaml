apiVersion: v1
kind: ConfigMap
metadata:
  name: api
data:
  LOG_LEVEL: info
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  annotations:
    reloader.peapod.dev/enabled: "true"
spec:
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
        - name: api
          image: registry.example.com/api:v1
          envFrom:
            - configMapRef: {name: api}
            - secretRef: {name: api, optional: true}
