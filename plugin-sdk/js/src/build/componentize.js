import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { BUNDLE_FILE, placeIn } from "../guest/origins.js";
import { folderOf } from "./install.js";

/** The folder of `plugin.wit` and `world.wit`. */
const CONTRACT = fileURLToPath(new URL(".", import.meta.url));

/**
 * Runs the bundle's top level in QuickJS, and writes a component that starts from the result.
 * @param {import("./bundle.js").Bundle} bundle
 * @param {string} output
 */
export function componentize({ code, origins }, output) {
  const scratch = mkdtempSync(join(tmpdir(), "peapod-build-"));
  try {
    writeFileSync(join(scratch, BUNDLE_FILE), code);
    const jco = [join(folderOf("@bytecodealliance/jco") ?? "", "dist/jco.js"), "componentize", BUNDLE_FILE];
    const options = [
      "--wit",
      CONTRACT,
      "-n",
      "plugin-with-webhooks",
      "--backend",
      "quickjs",
      "--backend-qjs-disable-async",
      "-o",
      output,
    ];
    const { status, stderr } = spawnSync(process.execPath, [...jco, ...options], { cwd: scratch, encoding: "utf8" });
    if (status !== 0) throw new Error(explain(stderr, origins));
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/**
 * Finds what the top level threw, if that is the cause.
 * @param {string} stderr
 * @param {import("../guest/origins.js").Origins} origins
 */
function explain(stderr, origins) {
  const [, message] = stderr.match(/JavaScript module evaluation: (?:Error: )?(.*?)\n(?: +at |\] \{)/s) ?? [];
  if (message === undefined) return `jco failed: ${stderr.trim()}`;
  return `${placeIn(stderr, origins) ?? "as the plugin was loaded"}: ${message}`;
}
