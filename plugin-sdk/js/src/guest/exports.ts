import { toJson } from "../json.ts";
import { declared, registry } from "../registry.ts";
import { connect } from "./globals.ts";
import { imports, text } from "./imports.ts";
import { type Origins, placeIn } from "./origins.js";

type Outcome = { tag: "done" } | { tag: "waiting" | "retry" | "stalled"; val: string };

/** The component's exports. It runs at build time, once the plugin's modules have registered their controllers. */
export function exportsOf(name: string, version: string, origins: Origins) {
  if (registry.controllers.length === 0)
    throw new Error("the plugin has no controller: call controller() at its top level");
  const manifest = toJson({ name, version, ...declared() });

  const call = (which: "reconcile" | "finalize", controller: string): Outcome => {
    connect(imports);
    try {
      const registered = registry.controllers.find(({ manifest }) => manifest.name === controller);
      if (!registered) throw new Error(`the plugin has no controller ${controller}`);
      const stop = registered[which](imports);
      return stop ? { tag: stop.outcome, val: text(stop.message) } : { tag: "done" };
    } catch (error) {
      // What leaves an export is a trap, into whose message the host puts a last error line.
      imports.log("error", explain(error, origins));
      throw "see the line before";
    }
  };
  return {
    describe: () => manifest,
    reconcile: (controller: string) => call("reconcile", controller),
    finalize: (controller: string) => call("finalize", controller),
  };
}

function explain(error: unknown, origins: Origins): string {
  if (!(error instanceof Error)) {
    // An object is not shown, since it may be a Secret.
    const what = typeof error === "object" && error !== null ? "an object" : String(error);
    return `uncaught ${what} (throw an Error, to see its line)`;
  }
  const place = placeIn(error.stack ?? "", origins);
  return `${error.name}${place ? ` at ${place}` : ""}: ${error.message}`;
}
