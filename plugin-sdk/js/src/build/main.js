#!/usr/bin/env node
/** Compiles the project in the current folder to a component. It is plain JavaScript, so that Node runs it as it is. */

import { resolve } from "node:path";
import { installOwnDependencies } from "./install.js";
import { readProject } from "./project.js";

try {
  const [output, ...extra] = process.argv.slice(2);
  if (!output || output.startsWith("-") || extra.length > 0) throw new Error("usage: peapod-build OUTPUT_FILE");
  const project = readProject(process.cwd());
  installOwnDependencies();
  // These import what was just installed.
  const [{ bundle }, { componentize }] = await Promise.all([import("./bundle.js"), import("./componentize.js")]);
  componentize(await bundle(project), resolve(output));
} catch (error) {
  console.error(`error: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
}
