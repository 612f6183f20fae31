import { isMembers, type Members } from "./json.ts";
import type { Kind } from "./kinds.ts";
import { decode } from "./parse.ts";
import { definedAs } from "./registry.ts";
import { Stalled } from "./stop.ts";

/** The parts of an object that differ in another version. One of the two versions is the hub. */
export function convert(object: Kind & Members, apiVersion: string): Members {
  const { kind } = object;
  const defined = definedAs({ apiVersion, kind }) ?? definedAs(object);
  if (!defined)
    throw new Error(`cannot convert ${kind} from ${object.apiVersion} to ${apiVersion}: neither is its hub`);
  const isToHub = defined.options.apiVersion === apiVersion;
  const [source, target] = [object.apiVersion, apiVersion].map((name) => name.split("/").at(-1));
  const other = isToHub ? source : target;
  const version = defined.versions.find(({ name }) => name === other);
  if (!version) throw new Error(`${kind} has no functions for the version ${other}: add them with defineVersion()`);

  const functions = isToHub
    ? { spec: version.toHub, status: version.statusToHub }
    : { spec: version.fromHub, status: version.statusFromHub };
  const converted: Members = {};
  for (const part of ["spec", "status"] as const) {
    const [given, change] = [object[part], functions[part]];
    if (given === undefined || given === null || !change) continue;
    const decoded = decode((isToHub ? version : defined.options)[part], given, part);
    if (decoded instanceof Stalled && part === "spec") throw decoded;
    // A status may lack any field, and that must not make its object unreadable.
    const isEmpty = part === "status" && Object.keys(given).length === 0;
    const result = isEmpty || decoded instanceof Stalled ? {} : change(decoded);
    if (!isMembers(result) || result instanceof Error)
      throw new Error(`the function from ${source} to ${target} must return a ${part}, or throw an Error`);
    converted[part] = result;
  }
  return converted;
}
