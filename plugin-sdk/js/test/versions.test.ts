import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";
import { controller, defineKind, defineVersion, POD, z } from "../src/index.ts";
import { registry } from "../src/registry.ts";
import { convert, manifest } from "../src/testing/index.ts";

beforeEach(() => {
  registry.kinds.length = 0;
});

const HUB = {
  apiVersion: "example.com/v2",
  kind: "Desk",
  spec: z.object({ owners: z.array(z.string()), size: z.int().default(1) }),
  status: z.object({ claim: z.string(), bound: z.boolean() }),
};
const V1 = {
  name: "v1",
  spec: z.strictObject({ owner: z.string().max(3), size: z.int().default(1) }),
  toHub: ({ owner, size }) => ({ owners: [owner], size }),
  fromHub: ({ owners, size }) => ({ owner: owners[0], size }),
};
const STATUS = {
  status: z.object({ volume: z.string(), bound: z.boolean() }),
  statusToHub: ({ volume, bound }) => ({ claim: volume, bound }),
  statusFromHub: ({ claim, bound }) => ({ volume: claim, bound }),
};

function define(options, ...versions) {
  const kind = defineKind({ ...HUB, ...options });
  for (const version of versions) defineVersion(kind, { ...V1, ...version });
  return manifest().crds.at(-1);
}

const desk = (name, parts = {}) => ({ apiVersion: `example.com/${name}`, kind: "Desk", ...parts });

test("a plugin that uses nothing new declares nothing new", () => {
  const { names, versions } = define({}).spec;
  assert.deepEqual(Object.keys(manifest()), ["crds", "controllers"]);
  assert.deepEqual(names, { kind: "Desk", plural: "desks" });
  assert.deepEqual(Object.keys(versions[0]), ["name", "served", "storage", "subresources", "schema"]);
  assert.deepEqual(versions[0].subresources, { status: {} });
});

test("each version has its own options", () => {
  const scale = { specReplicas: ".spec.size", statusReplicas: ".status.size", labelSelector: ".status.selector" };
  const { spec } = define(
    { categories: ["all"], selectableFields: [".spec.size"], scale },
    { ...STATUS, storage: true, deprecated: "use v2", columns: { Size: ".spec.size" }, lossy: ["spec.a"] },
    { name: "v1beta1", served: false, deprecated: true, lossy: ["spec.a", "spec.b"] },
  );
  const statuses = spec.versions.map(({ schema }) => schema.openAPIV3Schema.properties.status.required[0]);
  assert.deepEqual(statuses, ["claim", "volume", "claim"]);
  const plain = { served: true, storage: false, subresources: { status: {} } };
  const paths = {
    specReplicasPath: ".spec.size",
    statusReplicasPath: ".status.size",
    labelSelectorPath: ".status.selector",
  };
  const additionalPrinterColumns = [{ name: "Size", jsonPath: ".spec.size", type: "integer" }];
  assert.deepEqual(
    spec.versions.map(({ schema, ...rest }) => rest),
    [
      {
        ...plain,
        name: "v2",
        selectableFields: [{ jsonPath: ".spec.size" }],
        subresources: { status: {}, scale: paths },
      },
      { ...plain, name: "v1", storage: true, deprecated: true, deprecationWarning: "use v2", additionalPrinterColumns },
      { ...plain, name: "v1beta1", served: false, deprecated: true },
    ],
  );
  assert.deepEqual([spec.names.categories, spec.conversion], [["all"], undefined]);
  assert.deepEqual(manifest().hubs, [desk("v2", { lossy: ["spec.a", "spec.b"] })]);
});

test("a patch sees every version, and is applied once", () => {
  const patch = (crd) => {
    crd.spec.versions[1].name += "alpha1";
  };
  define({ patch }, {});
  assert.equal(manifest().crds[0].spec.versions[1].name, "v1alpha1");
});

test("versions of a CRD that is used as it is give only functions", () => {
  defineVersion(
    controller({ ...HUB, crd: { kind: "CustomResourceDefinition" } }, () => {}),
    V1,
  );
  assert.deepEqual(manifest().crds, [{ kind: "CustomResourceDefinition" }]);
  assert.deepEqual(convert(desk("v1", { spec: { owner: "ada" } }), HUB.apiVersion).spec, { owners: ["ada"], size: 1 });
});

test("a wrong declaration is explained", () => {
  const cases = [
    [() => define({}, { name: "v2" }), /has the version v2 already/],
    [() => define({}, {}, {}), /has the version v1 already/],
    [() => define({}, { storage: true }, { name: "v3", storage: true }), /is stored in v1 and v3/],
    [() => define({}, { name: "example.com/v1" }), /with no group/],
    [() => define({}, { status: STATUS.status }), /`statusToHub` of the version v1 of Desk is missing/],
    [() => define({}, { statusToHub: STATUS.statusToHub }), /but no `status`/],
    [() => define({}, { toHub: async () => {} }), /is async/],
    [() => define({}, { stored: true }), /no option "stored"/],
    [() => define({ scale: { specReplicas: ".spec.size" } }), /needs the paths/],
    [() => define({ crd: {}, categories: ["all"] }), /both `crd` and `categories`/],
    [() => define({ crd: {} }, { storage: true }), /its version v1 has `storage`/],
    [() => defineVersion(POD, V1), /a kind of the plugin's own/],
    [() => define({ patch: (crd) => ({ ...crd }) }), /edit the CRD in place/],
  ];
  for (const [declare, message] of cases) assert.throws(declare, message);
});

test("only the parts that are there are converted, whatever their limits and unknown fields", () => {
  define({}, STATUS);
  const cases = [
    [{ spec: { owner: "too long", unknown: 1 } }, { spec: { owners: ["too long"], size: 1 } }],
    [{ status: { volume: "a", bound: false } }, { status: { claim: "a", bound: false } }],
    [{ status: { volume: "a" } }, { status: {} }],
    [
      { spec: null, status: {} },
      { spec: null, status: {} },
    ],
    [{}, {}],
  ];
  for (const [given, expected] of cases)
    assert.deepEqual(convert(desk("v1", given), HUB.apiVersion), desk("v2", expected));
});

test("a status with no functions is left alone", () => {
  define({}, {});
  assert.deepEqual(
    convert(desk("v2", { spec: { owners: ["ada", "bo"] }, status: { claim: 7 } }), "example.com/v1"),
    desk("v1", { spec: { owner: "ada", size: 1 }, status: { claim: 7 } }),
  );
});

test("a conversion that fails says why", () => {
  define({}, { fromHub: () => {} });
  const cases = [
    [desk("v1", { spec: { owner: 7 } }), "v2", /cannot use spec: owner: .*expected string/],
    [desk("v1", { spec: {} }), "v2", /cannot use spec: owner/],
    [desk("v2", { spec: { owners: [] } }), "v1", /from v2 to v1 must return a spec/],
    [desk("v2"), "v9", /no functions for the version v9/],
    [desk("v1"), "v9", /neither is its hub/],
  ];
  for (const [given, target, message] of cases) assert.throws(() => convert(given, `example.com/${target}`), message);
});
