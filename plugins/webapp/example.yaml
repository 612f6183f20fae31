apiVersion: examples.peapod.dev/v1
kind: WebApp
metadata:
  name: shop
spec:
  image: registry.example.com/shop
  version: v1
  migrate: [./manage, migrate]
  backup: [./manage, backup]
  env:
    DATABASE_HOST: db
