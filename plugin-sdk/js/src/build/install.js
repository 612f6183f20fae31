import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { readPackage } from "./project.js";

const SDK = fileURLToPath(new URL("../..", import.meta.url));

/**
 * The folder of one of the SDK's dependencies, if it is installed.
 * @param {string} name
 */
export function folderOf(name) {
  const candidates = createRequire(import.meta.url).resolve.paths(name) ?? [];
  return candidates.map((modules) => join(modules, name)).find((folder) => existsSync(join(folder, "package.json")));
}

/** npm installs the dependencies of a `file:` package only if that lies within the project. */
export function installOwnDependencies() {
  const isInstalled = (/** @type {[string, string]} */ [name, version]) => {
    const folder = folderOf(name);
    return folder !== undefined && readPackage(folder).version === version;
  };
  if (Object.entries(readPackage(SDK).dependencies ?? {}).every(isInstalled)) return;
  console.error(`installing the SDK's dependencies into ${join(SDK, "node_modules")}`);
  const options = ["--no-package-lock", "--no-audit", "--no-fund", "--loglevel=error"];
  const { status } = spawnSync("npm", ["install", ...options], { cwd: SDK, stdio: ["ignore", 2, 2] });
  if (status !== 0) throw new Error(`cannot install the SDK's dependencies: run \`npm install\` in ${SDK}`);
}
