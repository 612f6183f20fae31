{{- if (.Values.networkPolicy).enabled }}
{{- $policy := .Values.networkPolicy }}
{{- if and (.Values.serviceMonitor).enabled (not $policy.metricsFrom) }}
{{- fail "the NetworkPolicy would keep Prometheus from scraping: name its pods in networkPolicy.metricsFrom" }}
{{- end }}
{{- $defaults := include "peapod.defaultEgress" . | fromYaml }}
{{- $egress := list }}
{{- range $purpose := list "dns" "apiServer" "egress" }}
{{- $egress = concat $egress (dig $purpose (get $defaults $purpose) $policy) }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: peapod
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "peapod.labels" (list .) | nindent 4 }}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: peapod}
  policyTypes: [Ingress, Egress]
  {{- if or $policy.metricsFrom (.Values.webhooks).enabled }}
  ingress:
  {{- end }}
    {{- /* A rule with an empty `from` would admit everyone. */}}
    {{- with $policy.metricsFrom }}
    - ports: [{port: {{ splitList ":" $.Values.listen | last }}, protocol: TCP}]
      from: {{- toYaml . | nindent 8 }}
    {{- end }}
    {{- /* Here that is the default, since the chart cannot know where the API server calls from. */}}
    {{- if (.Values.webhooks).enabled }}
    - ports: [{port: {{ include "peapod.webhookPort" . }}, protocol: TCP}]
      {{- with $policy.webhooksFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
  {{- with $egress }}
  egress: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
