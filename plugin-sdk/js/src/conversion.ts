import { isMembers, type Members } from "./json.ts";
import type { Kind } from "./kinds.ts";
import { decode } from "./parse.ts";
import { definedAs } from "./registry.ts";

/** The parts of an object that differ in another version. One of the two versions is the hub. */
export function convert(object: Kind & Members, apiVersion: string): Members {
  const { kind } = object;
  const defined = definedAs({ apiVersion, kind }) ?? definedAs(object);
  if (!defined) throw new Error(`cannot convert ${kind} from ${object.apiVersion} to ${apiVersion}: neither is its hub`);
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
    const partial = part === "status";
    // No controller has set an empty status, so there is nothing for a function to go by.
    const isEmpty = partial && Object.keys(given).length === 0;
    const schema = (isToHub ? version : defined.options)[part];
    const result = isEmpty ? given : change(decode(schema, given, part, { partial }));
    if (!isMembers(result) || result instanceof Error)
      throw new Error(`the function from ${source} to ${target} must return a ${part}, or throw an Error`);
    converted[part] = result;
  }
  return converted;
}
