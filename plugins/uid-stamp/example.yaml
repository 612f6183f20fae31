apiVersion: v1
kind: Namespace
metadata:
  name: stamped
  labels:
    uid-stamp.peapod.dev/enabled: "true"
