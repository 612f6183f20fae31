/**
 * Runs a controller under Node, with no cluster and no WebAssembly.
 *
 * It shows what a function plans. It does not check the plan as the host does.
 */

import type { Context, Step } from "../context.ts";
import { type Controller, perform } from "../controller.ts";
import { declared } from "../registry.ts";
import { copy, Recorder } from "./recorder.ts";
import type { Given, Planned } from "./types.ts";

export type { Given, Planned, Reply, Sent } from "./types.ts";

/**
 * Makes one call of a controller's reconcile function, or of `step`: its `finalize`, say, or a single step.
 * An error that would crash the plugin is thrown.
 */
export function run<Spec, Status, State extends string>(
  controller: Controller<Spec, Status, State>,
  given: Given,
  step: Step<NoInfer<Context<Spec, Status, State>>> = controller.reconcile,
): Planned {
  const recorder = new Recorder(controller.for, given);
  const stop = perform(recorder, controller, step);
  return { ...recorder.planned, outcome: stop?.outcome ?? "done", message: stop?.message ?? "" };
}

/** The CRDs and the controllers that the imported modules have registered, as the manifest has them. */
export function manifest(): ReturnType<typeof declared> {
  return copy(declared());
}
