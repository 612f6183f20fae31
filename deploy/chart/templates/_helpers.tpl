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
{{- if $values.registries.ca.configMap }}{{ $args = append $args "--registry-ca=/etc/peapod/registry/ca.crt" }}{{ end -}}
{{- range $values.registries.plainHttp }}{{ $args = append $args (print "--plain-http=" .) }}{{ end -}}
{{- range $registry, $mirrors := $values.registries.mirrors -}}
  {{- range $mirrors }}{{ $args = append $args (print "--registry-mirror=" $registry "=" .) }}{{ end -}}
{{- end -}}
{{- concat $args ($values.extraArgs | default list) | toYaml -}}
{{- end }}

{{- define "peapod.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end -}}
{{- end }}
