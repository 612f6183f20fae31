apiVersion: examples.peapod.dev/v2
kind: Workspace
metadata:
  name: research
spec:
  owners: [ada, grace]
  storage:
    size: 10Gi
