{{- /* A plugin's name has no dot, so these names cannot be those of a plugin's roles. */}}
{{- $labels := include "peapod.labels" (list .) | nindent 4 }}
{{- $namespace := quote .Release.Namespace }}
{{- $webhooks := (.Values.webhooks).enabled }}
{{- $host := printf "[{kind: ServiceAccount, name: peapod, namespace: %s}]" $namespace -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: peapod
  namespace: {{ $namespace }}
  labels: {{- $labels }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: peapod
  labels: {{- $labels }}
rules:
  - {apiGroups: [peapod.dev], resources: [plugins], verbs: [get, list, watch]}
  - {apiGroups: [peapod.dev], resources: [plugins/status], verbs: [update]}
  {{- if $webhooks }}
  # For the finalizer on a Plugin that converts.
  - {apiGroups: [peapod.dev], resources: [plugins], verbs: [patch]}
  # To see whether the API server is told to call the webhooks.
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations], verbs: [get]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: peapod
  labels: {{- $labels }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: peapod}
subjects: {{ $host }}
---
# What the host watches for its plugins. Even an empty `rules` here would conflict with the controller that fills it in.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: peapod.aggregate
  labels: {{- $labels }}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {peapod.dev/aggregate-to-host: "true"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: peapod.aggregate
  labels: {{- $labels }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: peapod.aggregate}
subjects: {{ $host }}
---
# The host can act as any account in this namespace and read any Secret in it, so keep nothing else here.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: peapod
  namespace: {{ $namespace }}
  labels: {{- $labels }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update, delete]}
  - {apiGroups: [""], resources: [secrets, configmaps, serviceaccounts], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [impersonate]}
  {{- if $webhooks }}
  # Each replica says in a Lease what it has loaded.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}
  # For the certificate authority. A name can limit `create` because the host creates by server-side apply.
  - {apiGroups: [""], resources: [configmaps], resourceNames: [peapod-webhooks], verbs: [create, patch]}
  {{- if not .Values.webhooks.secretName }}
  - {apiGroups: [""], resources: [secrets], resourceNames: [peapod-webhooks], verbs: [create, patch]}
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: peapod
  namespace: {{ $namespace }}
  labels: {{- $labels }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: peapod}
subjects: {{ $host }}
---
# Events about cluster-scoped objects, as Plugins are, live in the default namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: peapod.events
  namespace: default
  labels: {{- $labels }}
rules:
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: peapod.events
  namespace: default
  labels: {{- $labels }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: peapod.events}
subjects: {{ $host }}
