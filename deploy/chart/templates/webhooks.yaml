{{- if (.Values.webhooks).enabled }}
{{- $port := include "peapod.webhookPort" . }}
{{- if eq $port (splitList ":" .Values.listen | last) }}
{{- fail (printf "listen and webhooks.port both name the port %s: change one of them" $port) }}
{{- end }}
{{- range $shard := prepend (.Values.shards | default list) "" }}
{{- $name := empty $shard | ternary "peapod-webhooks" (print "peapod-webhooks-" $shard) }}
{{- if gt (len $name) 63 }}
{{- fail (printf "with webhooks.enabled a shard's name may have 47 characters, to fit in its Service's: shorten %q" $shard) }}
{{- end }}
---
# The host and `peapod manifests` rely on this name and port. The API server cannot call a headless Service.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "peapod.labels" (list $) | nindent 4 }}
spec:
  type: ClusterIP
  selector: {app.kubernetes.io/name: peapod, peapod.dev/deployment: {{ include "peapod.workload" $shard }}}
  ports:
    - {name: webhooks, port: 443, targetPort: webhooks}
{{- end }}
{{- end }}
