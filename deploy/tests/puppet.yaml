# The manifest of the test guest tests/guests/puppet, whose subjects say what it does.
name: puppet
version: "1"
crds:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: puppets.deploy.test}
    spec:
      group: deploy.test
      scope: Namespaced
      names: {kind: Puppet, plural: puppets}
      versions:
        - name: v1
          served: true
          storage: true
          subresources: {status: {}}
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
controllers:
  - name: puppet
    for: {apiVersion: deploy.test/v1, kind: Puppet}
    owns: [{apiVersion: v1, kind: ConfigMap}]
