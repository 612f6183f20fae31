apiVersion: v1
kind: Pod
metadata:
  name: idle
spec:
  nodeName: pretend
  containers:
    - name: main
      image: registry.example.com/idle
