# The chart's values for webhooks. This file is never changed.
webhooks: {enabled: true, port: 4, secretName: mine}
networkPolicy:
  enabled: true
  webhooksFrom: [{namespaceSelector: {}}]
plugins:
  a:
    spec: {image: a, serviceAccountName: a}
    webhooks:
      - {apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: a.plugins.peapod.dev}}
