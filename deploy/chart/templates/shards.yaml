{{- $sharedClaim := (.Values.persistence).existingClaim }}
{{- $ownClaims := and (.Values.persistence).enabled (not $sharedClaim) }}
{{- $webhooks := (.Values.webhooks).enabled }}
{{- if and $webhooks $ownClaims (eq (int .Values.replicas) 1) }}
{{- fail "a StatefulSet stops a pod before it replaces it, so each rollout would fail webhooks: set replicas to 2 or more, or use persistence.existingClaim" }}
{{- end }}
{{- range $shard := prepend (.Values.shards | default list) "" }}
{{- $name := include "peapod.workload" $shard }}
{{- $selector := dict "app.kubernetes.io/name" "peapod" "peapod.dev/deployment" $name }}
{{- /* A StatefulSet's name and a hash must fit in a label, or it makes no pods. */}}
{{- if and $ownClaims (gt (len $name) 52) }}
{{- fail (printf "with persistence.enabled a shard's name may have 39 characters: shorten %q" $shard) }}
{{- end }}
---
apiVersion: apps/v1
kind: {{ if $ownClaims }}StatefulSet{{ else }}Deployment{{ end }}
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "peapod.labels" (list $) | nindent 4 }}
spec:
  replicas: {{ $.Values.replicas }}
  {{- if $ownClaims }}
  serviceName: peapod
  # A pod that is not ready must not keep the others from starting.
  podManagementPolicy: Parallel
  # These cannot change, so they carry no label with the version.
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: pulled}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $.Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ $.Values.persistence.size | default "1Gi" | quote }}}
  {{- else if $webhooks }}
  # The API server calls these pods, so none leaves until its replacement is ready.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  {{- end }}
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- include "peapod.labels" (list $ $selector $.Values.podLabels) | nindent 8 }}
      {{- with $.Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: peapod
      # They would add variables named PEAPOD_*, where the host looks for its options.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext: {{- include "peapod.podSecurityContext" $ | nindent 8 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- toYaml $selector | nindent 14 }}
          {{- if not $ownClaims }}
          # Otherwise a rollout spreads new pods against the ones that are leaving.
          matchLabelKeys: [pod-template-hash]
          {{- end }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: peapod
          image: {{ include "peapod.image" $ | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args: {{- include "peapod.args" (list $ $shard) | nindent 12 }}
          {{- with $.Values.extraEnv }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: metrics, containerPort: {{ splitList ":" $.Values.listen | last }}}
            {{- if $webhooks }}
            - {name: webhooks, containerPort: {{ include "peapod.webhookPort" $ }}}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- with $.Values.resources }}
          resources: {{- include "peapod.resources" . | nindent 12 }}
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext: {{- include "peapod.securityContext" $ | nindent 12 }}
          volumeMounts:
            - {name: cache, mountPath: {{ quote $.Values.cache.dir }}}
            {{- if or $ownClaims $sharedClaim }}
            # Only what is checked against its digest when read. Compiled code is not, so it stays in the pod.
            - {name: pulled, mountPath: {{ print $.Values.cache.dir "/pulled" | clean | quote }}}
            {{- end }}
            {{- if $.Values.registries.ca.configMap }}
            - {name: registry-ca, mountPath: /etc/peapod/registry, readOnly: true}
            {{- end }}
            {{- with $.Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: cache
          emptyDir: {sizeLimit: {{ $.Values.cache.sizeLimit }}}
        {{- with $sharedClaim }}
        - name: pulled
          persistentVolumeClaim: {claimName: {{ quote . }}}
        {{- end }}
        {{- with $.Values.registries.ca.configMap }}
        - name: registry-ca
          configMap:
            name: {{ quote . }}
            items: [{key: {{ quote $.Values.registries.ca.key }}, path: ca.crt}]
        {{- end }}
        {{- with $.Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- if gt (int $.Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "peapod.labels" (list $) | nindent 4 }}
spec:
  maxUnavailable: 1
  # A broken installation must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
{{- end }}
{{- end }}
