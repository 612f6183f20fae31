# Generated from deploy/chart by scripts/deploy-files. Before applying it, name your own copy of the image.
apiVersion: v1
kind: Namespace
metadata:
  name: peapod-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: plugins.peapod.dev
spec:
  group: peapod.dev
  scope: Cluster
  names: {kind: Plugin, listKind: PluginList, plural: plugins, singular: plugin, categories: [peapod]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Version, type: string, jsonPath: .status.version}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Subjects, type: integer, jsonPath: .status.subjects.total}
        - {name: Failing, type: integer, jsonPath: .status.subjects.failing}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Shard, type: string, priority: 1, jsonPath: '.metadata.labels.peapod\.dev/shard'}
        - {name: Digest, type: string, priority: 1, jsonPath: .status.digest}
        - {name: Message, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
      schema:
        openAPIV3Schema:
          description: An operator that Peapod runs. The object has the plugin's own name.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata:
              type: object
              properties:
                name: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"}
            spec:
              description: What to run, as whom, and within which bounds.
              type: object
              required: [image, serviceAccountName]
              properties:
                image:
                  description: The artifact, as REGISTRY/NAME with a tag, a digest or both. A tag is resolved once, when this field changes.
                  type: string
                  minLength: 1
                  maxLength: 1024
                serviceAccountName:
                  description: The account that the plugin acts as, in the host's namespace.
                  type: string
                  maxLength: 253
                  pattern: "^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"
                pullSecret:
                  description: The name of a Secret of type kubernetes.io/dockerconfigjson, in the host's namespace.
                  type: string
                  minLength: 1
                  maxLength: 253
                verify:
                  description: Run only an artifact that cosign has signed with one of these keys.
                  type: object
                  required: [publicKeys]
                  properties:
                    publicKeys:
                      description: ECDSA P-256 keys in PEM, as in cosign.pub.
                      type: array
                      minItems: 1
                      maxItems: 16
                      items: {type: string, maxLength: 4096}
                namespaces:
                  description: The namespaces that the plugin serves and sees. Left out, it is all of them.
                  type: array
                  minItems: 1
                  maxItems: 100
                  x-kubernetes-list-type: set
                  items: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"}
                settings:
                  description: The plugin's settings. Put confidential ones in a Secret, under settingsFrom.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                settingsFrom:
                  description: Objects in the host's namespace, each key of which becomes a setting. Later ones win.
                  type: array
                  maxItems: 16
                  items:
                    type: object
                    x-kubernetes-validations:
                      - {rule: has(self.secretRef) != has(self.configMapRef), message: set either secretRef or configMapRef}
                    properties:
                      secretRef:
                        type: object
                        required: [name]
                        properties:
                          name: {type: string, minLength: 1, maxLength: 253}
                          optional: {type: boolean}
                      configMapRef:
                        type: object
                        required: [name]
                        properties:
                          name: {type: string, minLength: 1, maxLength: 253}
                          optional: {type: boolean}
                http:
                  description: The servers that the plugin may send requests to. Left out, there are none.
                  type: object
                  properties:
                    allow:
                      description: Origins, such as https://git.example.com:3000.
                      type: array
                      maxItems: 64
                      items: {type: string, maxLength: 300}
                    ca:
                      description: Certificate authorities in PEM, trusted beside the system's.
                      type: string
                    timeout:
                      description: The time that one request may take. The default is 30s.
                      type: string
                limits:
                  description: What the plugin may use of the host.
                  type: object
                  properties:
                    memory:
                      description: The memory of one call, of which four run at once. The default is 64Mi.
                      type: string
                      pattern: "^[0-9]+(Mi|Gi)$"
                    callTimeout:
                      description: The time that one call may take. The default is 5s.
                      type: string
                    reconcileTimeout:
                      description: The time that one reconcile may take, with all its requests and writes. The default is 10m.
                      type: string
                    cache:
                      description: The size of the objects that the host may cache for the plugin. The default is 128Mi.
                      type: string
                      pattern: "^[0-9]+(Mi|Gi)$"
                crds:
                  description: Whether the plugin's CRDs are installed and updated, which is the default, or left alone.
                  type: string
                  enum: [install, skip]
                suspend:
                  description: Stop reconciling. Nothing is deleted, and conversion and admission go on.
                  type: boolean
                upgrade:
                  description: >-
                    With preview, a new digest first runs over the live subjects as a dry run, and is held back if it would
                    fail on one that works today or delete an object. The default is immediate.
                  type: string
                  enum: [immediate, preview]
                approvedDigest:
                  description: A digest that may run whatever its preview showed, and whatever its CRDs would do to stored objects.
                  type: string
                  pattern: "^sha256:[0-9a-f]{64}$"
            status:
              description: What is running, and how its subjects fare.
              type: object
              default: {observedGeneration: -1}
              properties:
                observedGeneration: {type: integer, format: int64}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
                version:
                  description: The running version, as the plugin's manifest gives it.
                  type: string
                digest:
                  description: The running artifact's digest.
                  type: string
                appliedSpec:
                  description: The last spec that worked. It goes on running, after a restart too, while a newer one does not.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                subjects:
                  description: The subjects of all controllers, by the outcome of their last call.
                  type: object
                  properties:
                    total: {type: integer}
                    ready: {type: integer}
                    waiting: {type: integer}
                    failing: {type: integer}
                    paused: {type: integer, description: Left out while there is none.}
                controllers:
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      apiVersion: {type: string}
                      kind: {type: string}
                      subjects:
                        type: object
                        properties:
                          total: {type: integer}
                          ready: {type: integer}
                          waiting: {type: integer}
                          failing: {type: integer}
                          paused: {type: integer}
                missingPermissions:
                  description: What RBAC does not grant yet, to the plugin's account or to the host.
                  type: array
                  items: {type: string}
                pending:
                  description: A version with webhooks that is about to come into service. Every replica loads it first.
                  type: object
                  properties:
                    digest: {type: string}
                    spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    converts: {type: array, items: {type: string}, description: The CRDs whose objects it converts.}
                    accepted: {type: boolean, description: Whether it has been found to harm no stored object.}
                webhooks:
                  description: What the API server calls the running version for.
                  type: object
                  properties:
                    converts: {type: array, items: {type: string}, description: The CRDs whose objects it converts.}
                    admits: {type: array, items: {type: string}, description: Its admission webhooks.}
                migrations:
                  description: The storage migrations that are under way.
                  type: array
                  items:
                    type: object
                    properties:
                      crd: {type: string}
                      storageVersion: {type: string}
                      total: {type: integer}
                      migrated: {type: integer}
                      message: {type: string, description: Why it has not finished.}
                      sinceResourceVersion: {type: string, description: Objects that were written after this need no rewriting.}
                      crdGeneration: {type: integer, format: int64, description: The generation of the CRD that it began with.}
                preview:
                  description: What the last previewed digest would do.
                  type: object
                  properties:
                    digest: {type: string}
                    version: {type: string}
                    generation: {type: integer, format: int64, description: The generation that was previewed.}
                    subjects: {type: integer}
                    failing: {type: integer, description: Subjects that work today and would fail.}
                    create: {type: integer}
                    change: {type: integer}
                    delete: {type: integer, description: Objects that the running version would not delete.}
                    findings: {type: array, items: {type: string}, description: The first failures and deletions.}
---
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
        seccompProfile:
          type: RuntimeDefault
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
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 256Mi
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: cache, mountPath: "/var/cache/peapod"}
      volumes:
        - name: cache
          emptyDir: {sizeLimit: 2Gi}
