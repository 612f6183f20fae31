/**
 * Starts each new version beside the old one, and switches the Service once it is ready.
 *
 * The Service's selector is the record of which colour is active, so a switch is one write and no crash can split it.
 */

import { controller, DEPLOYMENT, type KubernetesObject, readiness, SERVICE, Stalled, Waiting } from "@peapod/sdk";
import { COLOURS, type Colour, type Cx, spec, states, status } from "./api.ts";
import { colourOf, deployment, deploymentName, imageOf, isCurrent, service, serviceName } from "./children.ts";

type Deployments = Record<Colour, KubernetesObject | undefined>;

export const blueGreen = controller(
  {
    apiVersion: "examples.peapod.dev/v1",
    kind: "BlueGreen",
    columns: { Active: ".status.active", Image: ".status.image" },
    spec,
    status,
    states,
    owns: [DEPLOYMENT, SERVICE],
  },
  reconcile,
);

function reconcile(cx: Cx) {
  const live = { blue: existing(cx, "blue"), green: existing(cx, "green") };
  const selected = colourOf(cx.child(SERVICE, serviceName(cx)));
  const active = selected ?? lastActive(cx, live);
  cx.setStatus({ active, image: active && imageOf(live[active]) });

  if (selected && isCurrent(cx, live[selected])) serve(cx, selected);
  else if (active && isCurrent(cx, live[active])) rollOut(cx, active, active);
  else rollOut(cx, active === "blue" ? "green" : "blue", active);
}

function existing(cx: Cx, colour: Colour) {
  return cx.child(DEPLOYMENT, deploymentName(cx, colour));
}

/** With no Service to say so: the colour that served, or one that is fit to. It must not be overwritten. */
function lastActive(cx: Cx, live: Deployments): Colour | undefined {
  const reported = cx.status?.active;
  if (reported && live[reported]) return reported;
  return COLOURS.find((colour) => live[colour] && readiness(live[colour]).state === "ready");
}

/** The plan is whole even if Pods are missing, so the other colour goes: a finished rollout's, or an abandoned one's. */
function serve(cx: Cx, colour: Colour) {
  cx.enter("Serving");
  cx.ensure(service(cx, colour));
  cx.readyIf(() => cx.ensureReady(deployment(cx, colour)));
}

/** It always throws, so nothing is pruned before a later call has seen the Service select the new colour. */
function rollOut(cx: Cx, next: Colour, active: Colour | undefined): never {
  cx.enter("RollingOut");
  try {
    cx.ensureReady(deployment(cx, next));
  } catch (error) {
    if (error instanceof Stalled) cx.enter("Failed");
    if (active) cx.ensure(service(cx, active));
    throw error;
  }
  cx.ensure(service(cx, next));
  throw new Waiting(`Service ${serviceName(cx)}: it is being switched to ${next}`);
}
