import assert from "node:assert/strict";
import { test } from "node:test";
import { merge, readiness, SERVICE } from "@peapod/sdk";
import { run } from "@peapod/sdk/testing";
import { colourOf } from "./children.ts";
import { blueGreen } from "./plugin.ts";

const READY = { observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };

test("whenever the image changes, the Service selects only a ready colour and ends on the last image", () => {
  let seed = 1;
  const below = (limit) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % limit;
  };
  let [live, image, status] = [new Map(), "shop:0", undefined];
  for (let step = 0; step < 1000; step++) {
    const isSettling = step > 990;
    if (!isSettling && below(5) === 0) image = `shop:${below(3)}`;
    const planned = run(blueGreen, { spec: { image }, subject: { status }, children: [...live.values()] });
    const next = new Map(planned.outcome === "done" ? [] : live);
    for (const child of planned.children) {
      const before = live.get(child.metadata.name);
      const wasReady = before?.status && JSON.stringify(before.spec) === JSON.stringify(child.spec);
      const isReady = wasReady || isSettling || below(3) === 0;
      next.set(child.metadata.name, merge(child, { metadata: { generation: 1 }, status: isReady ? READY : null }));
    }
    const colour = colourOf(planned.child(SERVICE, "test"));
    for (const world of colour ? [live, next] : []) assert.equal(readiness(world.get(`test-${colour}`)).state, "ready");
    [live, status] = [next, planned.status];
  }
  assert.deepEqual([status.image, live.size], [image, 2]);
});
