apiVersion: examples.peapod.dev/v1
kind: Website
metadata:
  name: blog
spec:
  content: <h1>My blog</h1>
  replicas: 2
  ingress:
    host: blog.example.com
