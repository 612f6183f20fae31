apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: peapod
  namespace: "peapod-system"
  labels:
    app.kubernetes.io/name: peapod
    app.kubernetes.io/version: 0.1.0
spec:
  maxUnavailable: 1
  # A broken installation must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: peapod
      peapod.dev/deployment: peapod
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: peapod
  namespace: "peapod-system"
  labels:
    app.kubernetes.io/name: peapod
    app.kubernetes.io/version: 0.1.0
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: peapod
  labels:
    app.kubernetes.io/name: peapod
    app.kubernetes.io/version: 0.1.0
rules:
  - {apiGroups: [peapod.dev], resources: [plugins], verbs: [get, list, watch]}
  - {apiGroups: [peapod.dev], resources: [plugins/status], verbs: [update]}
---
# What the host watches for its plugins. Even an empty `rules` here would conflict with the controller that fills it in.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: peapod.aggregate
  labels:
    app.kubernetes.io/name: peapod
    app.kubernetes.io/version: 0.1.0
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {peapod.dev/aggregate-to-host: "true"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: peapod
  labels:
    app.kubernetes.io/name: peapod
    app.kubernetes.io/version: 0.1.0
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: peapod}
subjects: [{kind: ServiceAccount, name: peapod, namespace: "peapod-system"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: peapod.aggregate
  labels:
    app.kubernetes.io/name: peapod
    app.kubernetes.io/version: 0.1.0
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: peapod.aggregate}
subjects: [{kind: ServiceAccount, name: peapod, namespace: "peapod-system"}]
---
# The host can act as any account in this namespace and read any Secret in it, so keep nothing else here.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: peapod
  namespace: "peapod-system"
  labels:
    app.kubernetes.io/name: peapod
    app.kubernetes.io/version: 0.1.0
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update, delete]}
  - {apiGroups: [""], resources: [secrets, configmaps, serviceaccounts], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [impersonate]}
---
# Events about cluster-scoped objects, as Plugins are, live in the default namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: peapod.events
  namespace: default
  labels:
    app.kubernetes.io/name: peapod
    app.kubernetes.io/version: 0.1.0
rules:
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: peapod
  namespace: "peapod-system"
  labels:
    app.kubernetes.io/name: peapod
    app.kubernetes.io/version: 0.1.0
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: peapod}
subjects: [{kind: ServiceAccount, name: peapod, namespace: "peapod-system"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: peapod.events
  namespace: default
  labels:
    app.kubernetes.io/name: peapod
    app.kubernetes.io/version: 0.1.0
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: peapod.events}
subjects: [{kind: ServiceAccount, name: peapod, namespace: "peapod-system"}]
---
apiVersion: v1
kind: Service
metadata:
  name: peapod
  namespace: "peapod-system"
  labels:
    app.kubernetes.io/name: peapod
    app.kubernetes.io/version: 0.1.0
spec:
  # Each pod is scraped by itself; a shared address would answer from any one of them.
  clusterIP: None
  selector: {app.kubernetes.io/name: peapod}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: peapod
  namespace: "peapod-system"
  labels:
    app.kubernetes.io/name: peapod
    app.kubernetes.io/version: 0.1.0
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: peapod
      peapod.dev/deployment: peapod
  template:
    metadata:
      labels:
        app.kubernetes.io/name: peapod
        app.kubernetes.io/version: 0.1.0
        peapod.dev/deployment: peapod
    spec:
      serviceAccountName: peapod
      # They would add variables named PEAPOD_*, where the host looks for its options.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: peapod
              peapod.dev/deployment: peapod
          # Otherwise a rollout spreads new pods against the ones that are leaving.
          matchLabelKeys: [pod-template-hash]
      containers:
        - name: peapod
          image: "localhost/peapod:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --host-namespace=peapod-system
            - --listen=0.0.0.0:8080
            - --lease-duration=15s
            - --cache-dir=/var/cache/peapod
            - --log-level=info
            - --log-format=json
            - --registry-timeout=5m
            - --registry-ca=/etc/peapod/registry/ca.crt
          ports:
            - {name: metrics, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits:
              memory: 5Gi
            requests:
              cpu: 100m
              memory: 256Mi
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cache, mountPath: "/var/cache/peapod"}
            - {name: registry-ca, mountPath: /etc/peapod/registry, readOnly: true}
      volumes:
        - name: cache
          emptyDir: {sizeLimit: 2Gi}
        - name: registry-ca
          configMap:
            name: "registry-ca"
            items: [{key: "ca.crt", path: ca.crt}]
