import assert from "node:assert/strict";
import { test } from "node:test";
import { defineKind, rule, z } from "../src/index.ts";
import { manifest } from "../src/testing/index.ts";

function schemaOf(spec) {
  defineKind({ apiVersion: "example.com/v1", kind: "Pharmacy", spec });
  const crd = manifest().crds.at(-1);
  assert.equal(crd.metadata.name, "pharmacies.example.com");
  return crd.spec.versions[0].schema.openAPIV3Schema.properties.spec;
}

test("each type of field becomes a structural schema", () => {
  const cases = [
    [z.string().min(1).describe("Text."), { type: "string", minLength: 1, description: "Text." }],
    [z.int().positive().default(2), { type: "integer", minimum: 0, exclusiveMinimum: true, default: 2 }],
    [z.enum(["a", "b"]).nullable(), { type: "string", enum: ["a", "b"], nullable: true }],
    [z.union([z.int(), z.string()]), { "x-kubernetes-int-or-string": true }],
    [z.record(z.string(), z.boolean()), { type: "object", additionalProperties: { type: "boolean" } }],
    [z.array(z.unknown()), { type: "array", items: { "x-kubernetes-preserve-unknown-fields": true } }],
    [z.string().regex(/^a/i), { type: "string", pattern: "(?i)^a" }],
    // The server's regular expressions have no lookahead, so only zod checks it.
    [z.string().regex(/^(?!a)/), { type: "string" }],
    [
      rule(z.int(), "self > 0", "no"),
      { type: "integer", "x-kubernetes-validations": [{ rule: "self > 0", message: "no" }] },
    ],
  ];
  for (const [field, expected] of cases) assert.deepEqual(schemaOf(z.object({ field })).properties.field, expected);
});

test("the variants of a union share their fields, and their tag tells them apart", () => {
  const git = z.object({ type: z.literal("git"), url: z.string() });
  assert.deepEqual(schemaOf(z.discriminatedUnion("type", [git, z.object({ type: z.literal("none") })])), {
    type: "object",
    required: ["type"],
    properties: { type: { type: "string", enum: ["git", "none"] }, url: { type: "string" } },
    oneOf: [
      { required: ["type", "url"], properties: { type: { enum: ["git"] } } },
      { required: ["type"], properties: { type: { enum: ["none"] } } },
    ],
  });
});

test("a spec that may be left out still gets its defaults", () => {
  assert.deepEqual(schemaOf(z.object({ size: z.int().default(1) })).default, {});
});

test("a type that no CRD can hold is explained", () => {
  const tree = z.object({ branches: z.lazy(() => z.array(tree)) });
  assert.throws(() => schemaOf(tree), /Pharmacy cannot become a CRD: spec.branches contains itself/);
  assert.throws(() => schemaOf(z.string()), /spec must be a z.object/);
});
