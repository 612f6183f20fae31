{{- if (.Values.flowSchema).enabled }}
# A level of its own, so that Peapod takes nothing from the control plane's leader election either.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: peapod-leases
  labels: {{- include "peapod.labels" (list .) | nindent 4 }}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 5
    lendablePercent: 0
    limitResponse:
      type: Queue
      queuing: {queues: 1, handSize: 1, queueLengthLimit: 200}
---
# The server classifies a request after impersonation, so a plugin's never matches, even one for a Lease.
# The host's lists and watches are left out, since plugins cause them.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: peapod-leases
  labels: {{- include "peapod.labels" (list .) | nindent 4 }}
spec:
  priorityLevelConfiguration: {name: peapod-leases}
  # Ahead of the built-in service-accounts, at 9000.
  matchingPrecedence: 1000
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: peapod, namespace: {{ quote .Release.Namespace }}}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: [get, create, update, delete]
          namespaces: [{{ quote .Release.Namespace }}]
{{- end }}
