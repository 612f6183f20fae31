import assert from "node:assert/strict";
import { test } from "node:test";
import { CONFIG_MAP, controller, defineKind, inAnyNamespace, POD, webhook, z } from "../src/index.ts";
import { manifest, mutate, validate } from "../src/testing/index.ts";

const spec = z.object({
  owner: z.string().regex(/^[a-z]+$/),
  ports: z
    .array(z.object({ number: z.int(), name: z.string().optional(), open: z.boolean().default(false) }))
    .default([]),
  disk: z.object({ size: z.int().default(1), className: z.string().optional() }).prefault({}),
  tags: z.record(z.string(), z.string()).optional(),
});
const DESK = defineKind({ apiVersion: "example.com/v1", kind: "Desk", spec });

const [A, B, NEW] = [{ number: 1, unknown: "a" }, { number: 2, name: "b", unknown: "b" }, { number: 3 }];
const STORED = { owner: "ada", unknown: 1, ports: [A, B], tags: { a: "b" } };

function mutated(edit, stored = STORED) {
  return mutate(webhook({ for: DESK, mutate: ({ spec }) => void edit(spec) }), { spec: stored }).object.spec;
}

test("mutate writes only what was changed", () => {
  const open = (port) => ({ ...port, open: true });
  const cases = [
    [() => {}, {}],
    [(spec) => Object.assign(spec, { owner: "bo" }), { owner: "bo" }],
    [(spec) => Object.assign(spec.disk, { className: "fast" }), { disk: { className: "fast" } }],
    [(spec) => delete spec.tags.a, { tags: {} }],
    [(spec) => spec.ports.reverse(), { ports: [B, A] }],
    [(spec) => spec.ports.shift(), { ports: [B] }],
    [({ ports }) => [Object.assign(ports[0], { open: true }), ports.unshift(NEW)], { ports: [NEW, open(A), B] }],
    [(spec) => Object.assign(spec, { ports: spec.ports.map(open) }), { ports: [open(A), open(B)] }],
    [(spec) => Object.assign(spec, { ports: [{ ...spec.ports[1] }, NEW] }), { ports: [B, NEW] }],
  ];
  for (const [edit, changed] of cases) assert.deepEqual(mutated(edit), { ...STORED, ...changed }, String(edit));
});

test("mutate can remove a field, add to a default, and mend what breaks a limit", () => {
  assert.ok(!("tags" in mutated((spec) => Object.assign(spec, { tags: undefined }))));
  assert.deepEqual(
    mutated((spec) => spec.ports.push(NEW), { owner: "ada" }),
    { owner: "ada", ports: [NEW] },
  );
  assert.deepEqual(
    mutated((spec) => Object.assign(spec, { owner: spec.owner.toLowerCase() }), { owner: "ADA" }),
    { owner: "ada" },
  );
});

test("mutate edits a kind with no type, and adds nothing by looking", () => {
  const hook = webhook({
    for: CONFIG_MAP,
    mutate({ object, labels, annotations, spec, user }) {
      object.data = { seen: JSON.stringify([annotations, spec]) };
      labels.by = user.username;
    },
  });
  const metadata = { name: "test", namespace: "default", generation: 1, labels: { by: "ada" } };
  const { object } = mutate(hook, { user: { username: "ada" } });
  assert.deepEqual(object, { ...CONFIG_MAP, metadata, data: { seen: "[{},{}]" } });
});

function describe(admission) {
  admission.warn(`${admission.operation} ${admission.oldSpec?.owner}`);
  if (admission.get(CONFIG_MAP, admission.spec.owner)) {
    admission.refuse("spec.owner", "it is taken");
    admission.refuse("", `dry run: ${admission.dryRun} ${"🫛".slice(1)}`);
  }
}
const described = webhook({ for: controller({ for: POD, spec }, () => {}), validate: describe, mutate: describe });

test("validate reads and collects", () => {
  const objects = [{ ...CONFIG_MAP, metadata: { name: "bo" } }];
  const answer = validate(described, { spec: { owner: "bo" }, oldSpec: { owner: "ada" }, objects, dryRun: true });
  assert.deepEqual(answer.errors, [
    { field: "spec.owner", message: "it is taken" },
    { field: "", message: "dry run: true \ufffd" },
  ]);
  assert.deepEqual(answer.warnings, ["UPDATE ada"]);
  assert.deepEqual(validate(described, { spec: { owner: "bo" } }).warnings, ["CREATE undefined"]);
});

test("a misfit skips mutate and is refused by validate", () => {
  const skipped = mutate(described, { spec: { owner: 7 } });
  assert.deepEqual([skipped.errors, skipped.warnings, skipped.object.spec], [[], [], { owner: 7 }]);
  for (const owner of [7, "ADA"])
    assert.match(validate(described, { spec: { owner } }).errors[0].message, /^cannot use spec: owner/);
});

test("what is stored already does not block a write", () => {
  const cases = [
    [{ spec: { owner: "ada" }, oldSpec: { owner: 7 } }, "UPDATE undefined"],
    [{ spec: { owner: "ADA" }, operation: "UPDATE" }, "UPDATE ADA"],
    [{ spec: { owner: "ADA" }, operation: "DELETE" }, "DELETE ADA"],
  ];
  for (const [given, warning] of cases) {
    const { errors, warnings } = validate(described, given);
    assert.deepEqual([errors, warnings], [[], [warning]]);
  }
});

test("a stop refuses", () => {
  const stop = (admission) => void admission.settings(spec);
  const hook = webhook({ for: POD, validate: stop, mutate: stop });
  for (const { errors } of [validate(hook, {}), mutate(hook, {})])
    assert.match(errors[0].message, /^cannot use the plugin's settings: owner/);
});

test("a result is not taken for consent", () => {
  assert.throws(() => validate(webhook({ for: POD, validate: () => false }), {}), /call admission.refuse/);
});

test("the manifest has only what was declared", () => {
  webhook({ for: POD, validate: describe });
  const options = { name: "other", operations: ["CREATE"], failurePolicy: "Fail", reads: [inAnyNamespace(CONFIG_MAP)] };
  webhook({ for: POD, mutate: describe, whenLabelled: { matchLabels: { a: "b" } }, ...options });
  assert.deepEqual(manifest().webhooks.slice(-2), [
    { name: "pod", for: POD, validate: true },
    { for: { ...POD, labels: "a in (b)" }, mutate: true, ...options },
  ]);
});

test("a wrong declaration is explained", () => {
  assert.throws(() => webhook({ validate: describe }), /needs `for`/);
  assert.throws(() => webhook({ for: POD }), /the webhook pod does nothing/);
  assert.throws(() => webhook({ for: POD, validate: async () => {} }), /is async/);
  assert.throws(() => webhook({ for: POD, validate: describe, labels: {} }), /no option "labels"/);
});
