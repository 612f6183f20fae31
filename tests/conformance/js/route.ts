/** A kind with two versions, and the webhooks. */

import { CONFIG_MAP, controller, defineVersion, webhook, z } from "@peapod/sdk";

const port = z.int().min(1).max(65535).default(80);

const route = controller(
  {
    apiVersion: "conformance.peapod.dev/v2",
    kind: "Route",
    spec: z.object({
      hosts: z.array(z.string()).min(1),
      port,
      tls: z.boolean().optional(),
      replicas: z.int().min(0).max(100).optional(),
    }),
    status: z.object({ urls: z.array(z.string()).optional(), replicas: z.int().optional() }),
    categories: ["conformance"],
    selectableFields: [".spec.port"],
    scale: { specReplicas: ".spec.replicas", statusReplicas: ".status.replicas" },
    patch(crd) {
      crd.metadata.labels = { patched: "true" };
    },
  },
  (cx) => cx.setStatus({ urls: cx.spec.hosts.map((host) => `${cx.spec.tls ? "https" : "http"}://${host}`) }),
);

defineVersion(route, {
  name: "v1",
  spec: z.object({ host: z.string(), port, legacy: z.string().optional() }),
  toHub({ host, port }) {
    if (host === "broken.test") throw new Error("the host is broken");
    return { hosts: [host], port };
  },
  fromHub: ({ hosts, port }) => ({ host: hosts[0] ?? "", port }),
  status: z.object({ url: z.string().optional() }),
  statusToHub: ({ url }) => ({ urls: url === undefined ? undefined : [url] }),
  statusFromHub: ({ urls }) => ({ url: urls?.[0] }),
  deprecated: "use v2",
  lossy: ["spec.legacy"],
});

webhook({
  for: route,
  reads: [CONFIG_MAP],
  mutate(admission) {
    if (admission.operation === "CREATE") admission.labels["created-by"] = admission.user.username;
    if (admission.spec.port === 443) admission.spec.tls ??= true;
  },
  validate(admission) {
    const { spec, oldSpec } = admission;
    for (const [at, host] of spec.hosts.entries()) {
      if (admission.get(CONFIG_MAP, `reserved-${host}`)) admission.refuse(`spec.hosts[${at}]`, `${host} is reserved`);
    }
    if (oldSpec && oldSpec.port !== spec.port) admission.refuse("spec.port", `it cannot change from ${oldSpec.port}`);
    if (!spec.tls) admission.warn("traffic is not encrypted");
  },
});

webhook({
  for: CONFIG_MAP,
  name: "config",
  whenLabelled: { matchLabels: { checked: "true" } },
  operations: ["CREATE", "UPDATE", "DELETE"],
  failurePolicy: "Fail",
  mutate({ object }) {
    object.data = { ...object.data, seen: "yes" };
  },
  validate(admission) {
    if (admission.operation === "DELETE") admission.refuse("", `${admission.user.username} may not delete it`);
  },
});
