apiVersion: examples.peapod.dev/v1
kind: BlueGreen
metadata:
  name: storefront
spec:
  image: registry.example.com/shop:v1
  replicas: 2
  readinessPath: /healthz
