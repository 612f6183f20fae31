# Never regenerated or edited. It is for the plugin of 0.1.0, and holds what fixtures and clusters have had since:
# a given uid, a pause with its finalizer and reasons, and a journal that is left only in the status.
format: 1
controller: sender
waive:
  crash: finalize sends its request again
subject:
  apiVersion: frozen.peapod.dev/v1
  kind: Relic
  metadata:
    name: relic
    uid: 0b0e1f0c-5c1d-4e0e-9f57-3d4f6a7b8c9d
    annotations: {peapod.dev/paused: "true"}
    finalizers: [frozen.plugins.peapod.dev/Paused]
  status:
    observedGeneration: -1
    peapodJournals:
      frozen.plugins.peapod.dev/sender: '{"notes":{"path":"seven"},"owner":"f9a91dd8427a86c3a127c3b3bca4279e"}'
http:
  - {request: GET https://relics.example/seven, body: plain}
  - {request: DELETE https://relics.example/seven, status: 204}
expect:
  outcome: paused
  events: ["Normal ReconcilePaused: Nothing is reconciled until the annotation peapod.dev/paused is removed"]
  journal: {path: seven}
steps:
  - delete: subject
  - expect:
      outcome: paused
      events: ["Warning DeletionPaused: A finalizer holds the deletion until the annotation peapod.dev/paused is removed"]
      requests: []
  - patch: {metadata: {annotations: {peapod.dev/paused: null}}}
  - expect: {gone: true, requests: [DELETE https://relics.example/seven]}
