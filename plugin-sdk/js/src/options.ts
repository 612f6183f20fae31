/** Checks what an author declares, since building checks no types. */

import { SYNCHRONOUS } from "./stop.ts";

/** A mistyped `whenLabelled` would make every object a subject. */
export function checkOptions(what: string, options: object, known: readonly string[]): void {
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown) throw new TypeError(`${what} has no option "${unknown}": it takes ${known.join(", ")}`);
}

export function checkFunction(what: string, step: unknown, example = "(cx) => { … }"): void {
  if (typeof step !== "function") throw new TypeError(`${what} is missing: write ${example}`);
  if (step.constructor !== Function) throw new TypeError(`${what} is async or a generator: ${SYNCHRONOUS}`);
}

/** Ignoring a result would admit a write on `return false`, and lose the edits in a copy. */
export function checkNoResult(what: string, result: unknown, instead: string): void {
  if (result !== undefined) throw new TypeError(`${what} must return nothing: ${instead}`);
}
