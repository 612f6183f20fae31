apiVersion: v2
name: peapod
description: Runs many small Kubernetes operators, as WebAssembly plugins, in one pod
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.29.0-0"
