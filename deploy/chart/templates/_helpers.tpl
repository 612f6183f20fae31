{{/* Takes the root and further labels, which never replace those that selectors rely on. */}}
{{- define "peapod.labels" -}}
{{- $own := dict "app.kubernetes.io/name" "peapod" "app.kubernetes.io/version" (first .).Chart.AppVersion -}}
{{- range rest . }}{{ $own = merge $own (. | default dict) }}{{ end -}}
{{- toYaml $own -}}
{{- end }}

{{/* Takes the root and a shard's name, which is empty for the default shard. */}}
{{- define "peapod.args" -}}
{{- $values := (first .).Values -}}
{{- $args := list "run" (print "--host-namespace=" (first .).Release.Namespace) -}}
{{- with last . }}{{ $args = append $args (print "--shard=" .) }}{{ end -}}
{{- $args = concat $args (list
  (print "--listen=" $values.listen)
  (print "--lease-duration=" $values.leaseDuration)
  (print "--cache-dir=" $values.cache.dir)
  (print "--log-level=" $values.log.level)
  (print "--log-format=" $values.log.format)
  (print "--registry-timeout=" $values.registries.timeout)) -}}
{{- if ($values.webhooks).enabled -}}
  {{- $address := regexReplaceAll "[0-9]+$" $values.listen (include "peapod.webhookPort" (first .)) -}}
  {{- $args = append $args (print "--webhook-listen=" $address) -}}
  {{- with $values.webhooks.secretName }}{{ $args = append $args (print "--webhook-secret=" .) }}{{ end -}}
{{- end -}}
{{- if $values.registries.ca.configMap }}{{ $args = append $args "--registry-ca=/etc/peapod/registry/ca.crt" }}{{ end -}}
{{- range $values.registries.plainHttp }}{{ $args = append $args (print "--plain-http=" .) }}{{ end -}}
{{- range $registry, $mirrors := $values.registries.mirrors -}}
  {{- range $mirrors }}{{ $args = append $args (print "--registry-mirror=" $registry "=" .) }}{{ end -}}
{{- end -}}
{{- concat $args ($values.extraArgs | default list) | toYaml -}}
{{- end }}

{{/* Takes a shard's name, and gives that of its Deployment or StatefulSet. */}}
{{- define "peapod.workload" -}}
peapod{{ with . }}-shard-{{ . }}{{ end }}
{{- end }}

{{/* The default of values.yaml again, for `helm upgrade --reuse-values`. */}}
{{- define "peapod.webhookPort" -}}
{{ .Values.webhooks.port | default 9443 | int }}
{{- end }}

{{- define "peapod.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end -}}
{{- end }}

{{/* The defaults are here and not in values.yaml, which `helm upgrade --reuse-values` does not read. */}}
{{- define "peapod.podSecurityContext" -}}
{{- $own := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") -}}
{{- $persists := or (.Values.persistence).enabled (.Values.persistence).existingClaim -}}
{{- /* A new volume belongs to root. OpenShift assigns a group itself, and refuses any other. */ -}}
{{- if and $persists (not (.Capabilities.APIVersions.Has "security.openshift.io/v1")) -}}
  {{- $_ := set $own "fsGroup" 65532 -}}
{{- end -}}
{{- mergeOverwrite $own (.Values.podSecurityContext | default dict) | toYaml -}}
{{- end }}

{{- define "peapod.securityContext" -}}
{{- $own := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) -}}
{{- mergeOverwrite $own (.Values.securityContext | default dict) | toYaml -}}
{{- end }}

{{/* Takes the value `resources`. The server refuses a request above the limit, so the default limit gives way to one. */}}
{{- define "peapod.resources" -}}
{{- $resources := deepCopy . -}}
{{- $request := (.requests).memory | default 0 | toString -}}
{{- $unit := regexFind "[kKMGT]i?$" $request -}}
{{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
{{- $bytes := mulf (trimSuffix $unit $request) (get $units $unit) -}}
{{- if and (eq (toString (.limits).memory) "1Gi") (gt $bytes (float64 $units.Gi)) -}}
  {{- $_ := set $resources.limits "memory" .requests.memory -}}
{{- end -}}
{{- toYaml $resources -}}
{{- end }}

{{/* The default rules of values.yaml again, for `helm upgrade --reuse-values`. */}}
{{- define "peapod.defaultEgress" -}}
dns:
  - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
  - to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: openshift-dns}}}]
    ports: [{port: 5353, protocol: UDP}, {port: 5353, protocol: TCP}]
apiServer:
  - ports: [{port: 443, protocol: TCP}, {port: 6443, protocol: TCP}]
egress:
  - ports: [{port: 443, protocol: TCP}]
{{- end }}
