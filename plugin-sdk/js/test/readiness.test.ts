/** The cases that every SDK must answer alike. */

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { type KubernetesObject, readiness } from "../src/index.ts";

type Case = { name: string; object: KubernetesObject; state: string; message: string };

const file = new URL("../../../tests/conformance/readiness.json", import.meta.url);
const cases: Case[] = JSON.parse(readFileSync(file, "utf8"));
assert.ok(cases.length > 0);

for (const { name, object, state, message } of cases) {
  test(`readiness: ${name}`, () => assert.deepEqual({ why: "", ...readiness(object) }, { state, why: message }));
}
