apiVersion: examples.peapod.dev/v1
kind: Greeting
metadata:
  name: hello
spec:
  name: World
