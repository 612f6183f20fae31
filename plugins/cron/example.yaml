apiVersion: examples.peapod.dev/v1
kind: Cron
metadata:
  name: report
spec:
  schedule: "* * * * *"
  timeZone: Europe/Paris
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: report
              image: busybox:1.37
              command: [date]
