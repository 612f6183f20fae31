{{- range $name, $plugin := .Values.plugins }}
{{- with get ($plugin.labels | default dict) "peapod.dev/shard" }}
{{- if not (has . $.Values.shards) }}
{{- fail (printf "nothing would serve the plugin %s: add %q to shards, or remove its label peapod.dev/shard" $name .) }}
{{- end }}
{{- end }}
{{- if and $plugin.webhooks (not ($.Values.webhooks).enabled) }}
{{- fail (printf "nothing would answer the webhooks of the plugin %s: set webhooks.enabled to true" $name) }}
{{- end }}
{{- range concat ($plugin.rbac | default list) ($plugin.webhooks | default list) }}
---
{{ toYaml . }}
{{- end }}
---
apiVersion: peapod.dev/v1alpha1
kind: Plugin
metadata:
  name: {{ quote $name }}
  {{- with $plugin.labels }}
  labels: {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- with $plugin.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- /* As JSON, since Helm would trim blank lines from the end of the last setting. */}}
spec: {{- toPrettyJson $plugin.spec | nindent 2 }}
{{- end }}
