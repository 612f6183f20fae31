import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

test("the package holds the builder and the contract, and no test", () => {
  const [{ files }] = JSON.parse(execFileSync("npm", ["pack", "--dry-run", "--json"], { encoding: "utf8" }));
  const paths = files.map(({ path }) => path);
  for (const path of ["src/index.ts", "src/build/main.js", "src/build/plugin.wit", "src/build/world.wit"])
    assert.ok(paths.includes(path), path);
  assert.deepEqual(
    paths.filter((path) => !path.startsWith("src/")),
    ["LICENSE", "package.json"],
  );
});
