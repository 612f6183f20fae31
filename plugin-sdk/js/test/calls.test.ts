/** What the conformance suite cannot reach: an author's mistakes, and the native test harness. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { CONFIG_MAP, controller, fitName, merge, POD, parse, Waiting, z } from "../src/index.ts";
import { run } from "../src/testing/index.ts";

const spec = z.object({ ports: z.array(z.int()).default([]) });
const call = (reconcile, given = {}) => run(controller({ for: CONFIG_MAP, spec }, reconcile), given);
const pod = (name, namespace, app) => ({ ...POD, metadata: { name, namespace, labels: { app } } });

test("a function sees what is given", () => {
  const objects = [pod("far", "other", "a"), pod("near", "default", "a"), pod("unlike", "default", "b")];
  const planned = call(
    (cx) => {
      const names = (namespace) =>
        cx.select(POD, { matchLabels: { app: "a" } }, namespace).map((pod) => pod.metadata.name);
      cx.setStatus({ here: names(), all: names("*") });
      cx.setNote("id", cx.send({ url: "https://example.com" }).success("ask").text());
      cx.ensure({ ...CONFIG_MAP, metadata: { name: cx.name }, data: cx.settings() });
      cx.wakeAfter(5);
      cx.wakeAfter(9);
      throw new Waiting("for more");
    },
    { objects, settings: { a: "b" }, server: () => ({ json: 7 }) },
  );
  assert.deepEqual(planned.status, { here: ["near"], all: ["near", "far"] });
  assert.deepEqual(planned.child(CONFIG_MAP, "test").data, { a: "b" });
  assert.deepEqual([planned.outcome, planned.journal.id, planned.wakeAfter], ["waiting", "7", 5]);
});

test("a misfit stalls with its path and not its value", () => {
  const { outcome, message } = call(() => {}, { spec: { ports: [1, "hunter2"] } });
  assert.equal(outcome, "stalled");
  assert.match(message, /ports\[1\]/);
  assert.doesNotMatch(message, /hunter2/);
});

test("a function that has not finished is not taken for a whole plan", () => {
  assert.throws(() => call(async () => {}), /is async/);
  assert.throws(() => call(() => Promise.resolve()), /returned a promise/);
  assert.throws(() => call(() => new Waiting("for more")), /must be thrown/);
});

test("no mistake or label makes a selector choose more", () => {
  assert.throws(() => controller({ for: POD, whenLabeled: {} }, () => {}), /no option "whenLabeled"/);
  assert.throws(() => call((cx) => cx.select(POD, { app: "a" })), /only matchLabels/);
  assert.equal(call((cx) => cx.select(POD, { matchLabels: { app: "a),b notin (c" } })).outcome, "stalled");
});

test("a user's key named __proto__ stays a key", () => {
  const text = '{"__proto__":{"polluted":true}}';
  assert.equal(JSON.stringify(merge({}, JSON.parse(text))), text);
  assert.equal({}.polluted, undefined);
});

test("a field may be named like what every object inherits", () => {
  const inner = z.object({ constructor: z.string().optional(), valueOf: z.int().default(1) });
  assert.deepEqual(parse(z.array(inner), [{}, { constructor: "a" }], "it"), [
    { valueOf: 1 },
    { constructor: "a", valueOf: 1 },
  ]);
});

test("fitted names are valid and stay apart", () => {
  let seed = 1;
  const below = (limit) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % limit;
  };
  const name = () => Array.from({ length: below(80) }, () => "aZ9-._é "[below(8)]).join("");
  const names = new Set(Array.from({ length: 500 }, name));
  const fitted = new Set([...names].map((name) => fitName(name, 20)));
  assert.equal(fitted.size, names.size);
  for (const name of fitted) assert.match(name, /^[a-z0-9]([a-z0-9-]{0,18}[a-z0-9])?$/);
});
