apiVersion: examples.peapod.dev/v1
kind: Tenant
metadata:
  name: payments
spec:
  quota:
    pods: "20"
  apps:
    ledger:
      image: registry.example.com/ledger
      version: v1
      migrate: [./manage, migrate]
