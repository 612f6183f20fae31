apiVersion: examples.peapod.dev/v1
kind: IndexedJob
metadata:
  name: frames
spec:
  completions: 3
  parallelism: 2
  template:
    spec:
      containers:
        - name: render
          image: busybox:1.37
          command: [echo, "frame $(JOB_COMPLETION_INDEX)"]
