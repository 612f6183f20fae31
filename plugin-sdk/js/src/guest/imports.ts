import http from "peapod:plugin/http@0.1.0";
import journal from "peapod:plugin/journal@0.1.0";
import log from "peapod:plugin/log@0.1.0";
import observe from "peapod:plugin/observe@0.1.0";
import plan from "peapod:plugin/plan@0.1.0";
import type { Host } from "../host.ts";
import { Denied, NotSent, Response, Unknown } from "../http.ts";
import type { KubernetesObject } from "../object.ts";

const FAILURES = { denied: Denied, "not-sent": NotSent, unknown: Unknown };

/** Half of a surrogate pair, as `slice` can leave, cannot cross the contract. */
export function text(value: unknown): string {
  return String(value).toWellFormed();
}

/** Lets go of each text as it is parsed, so that a long list is never held twice. */
function objects(texts: string[]): KubernetesObject[] {
  return texts.map((json, at) => {
    texts[at] = "";
    return JSON.parse(json);
  });
}

/** The host that a component runs in. */
export const imports: Host = {
  subject: () => JSON.parse(observe.subject()),
  children: (kind) => objects(observe.children(kind)),
  get: (target) => JSON.parse(observe.get(target) ?? "null") ?? undefined,
  select: (kind, namespace, _, labels) => objects(observe.select(kind, namespace, labels)),
  served: observe.served,
  settings: () => JSON.parse(observe.settings()),
  now: () => Number(observe.now()),
  random: observe.random,

  ensure: plan.ensure,
  keep: plan.keep,
  amend: plan.amend,
  remove: plan.remove,
  setStatus: plan.setStatus,
  setCondition: (name, holds, reason, message) => plan.setCondition(name, holds, reason, text(message)),
  enter: plan.enter,
  event: (severity, reason, note) => plan.event(severity, reason, text(note)),
  wakeAfter: (milliseconds) => plan.wakeAfter(BigInt(milliseconds)),

  send(request) {
    try {
      const { status, headers, body } = http.send(request);
      return new Response(status, headers, body);
    } catch (error) {
      const { payload } = error as { payload?: { tag: keyof typeof FAILURES; val: string } };
      throw payload ? new FAILURES[payload.tag](payload.val) : error;
    }
  },
  note: (key) => journal.get(key) ?? undefined,
  putNote: journal.put,
  log: (level, message) => log.write(level, text(message)),
};
