import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** @typedef {{ folder: string, entry: string, name: string, version: string }} Project */

/**
 * @param {string} folder
 * @returns {Project}
 */
export function readProject(folder) {
  const [entry, rival] = ["plugin.ts", "plugin.js"].filter((file) => existsSync(join(folder, file)));
  if (!entry) throw new Error("the project has no plugin.ts or plugin.js: call controller() in a file of that name");
  if (rival) throw new Error("the project has both plugin.ts and plugin.js: delete or rename one");
  const { name, version } = readPackage(folder);
  if (!name || !version) throw new Error('package.json needs a "name" and a "version", which become the plugin\'s');
  // A plugin's name is a DNS label.
  return {
    folder,
    entry,
    version,
    name: name
      .replace(/^@.*\//, "")
      .replace(/[._]/g, "-")
      .toLowerCase(),
  };
}

/**
 * @param {string} folder
 * @returns {{ name?: string, version?: string, dependencies?: Record<string, string> }}
 */
export function readPackage(folder) {
  // Some editors write a byte-order mark, which npm accepts.
  return JSON.parse(readFileSync(join(folder, "package.json"), "utf8").replace(/^\uFEFF/, ""));
}
