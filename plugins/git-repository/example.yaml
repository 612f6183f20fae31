apiVersion: examples.peapod.dev/v1
kind: Repository
metadata:
  name: shop
spec:
  server: https://git.example.com
  owner: checkout
  description: The shop's source
  webhooks:
    - url: https://ci.example.com/hooks/gitea
      events: [push, pull_request]
