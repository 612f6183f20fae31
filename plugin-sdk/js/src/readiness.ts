import { BUILT_IN_GROUPS } from "./built-in.ts";
import { isMembers } from "./json.ts";
import { type Condition, condition, type KubernetesObject } from "./object.ts";

/** For a Job, or a Pod that runs once, `ready` means that it has succeeded. `failed` will not mend by itself. */
export type Readiness = { readonly state: "ready" } | { readonly state: "pending" | "failed"; readonly why: string };

export const pending = (why: string): Readiness => ({ state: "pending", why });
const failed = (why: string): Readiness => ({ state: "failed", why });
const READY: Readiness = { state: "ready" };
const UNOBSERVED = pending("its controller has not caught up yet");
const UNFINISHED = pending("it has not finished");

/**
 * Knows Deployments, StatefulSets, DaemonSets, Jobs, Pods and claims, and for other kinds goes by the conditions
 * `Ready`, `Stalled` and `Reconciling`. A status that lags behind the spec is not ready, and neither is a custom
 * resource with no status yet. One whose status has none of those conditions counts as ready, so judge such a kind
 * yourself.
 */
export function readiness(object: KubernetesObject): Readiness {
  const observed = object.status?.observedGeneration;
  const lags = (seen: unknown) => typeof seen === "number" && seen < (object.metadata.generation ?? 0);
  const workload = (judge: typeof readiness) => (typeof observed === "number" ? judge(object) : UNOBSERVED);
  if (object.metadata.deletionTimestamp) return pending("it is being deleted");
  if (lags(observed) || lags(condition(object, "Ready")?.observedGeneration)) return UNOBSERVED;
  switch (`${object.apiVersion} ${object.kind}`) {
    case "apps/v1 Deployment":
      return workload(deployment);
    case "apps/v1 StatefulSet":
      return workload(statefulSet);
    case "apps/v1 DaemonSet":
      return workload(({ status }) =>
        rollout(status.desiredNumberScheduled, status.updatedNumberScheduled, status.numberAvailable),
      );
    case "batch/v1 Job":
      return job(object);
    case "v1 Pod":
      return pod(object);
    case "v1 PersistentVolumeClaim":
      return object.status?.phase === "Bound" ? byConditions(object) : pending("it is not bound yet");
    default:
      return byConditions(object);
  }
}

function deployment(object: KubernetesObject): Readiness {
  const progress = condition(object, "Progressing");
  if (progress?.reason === "ProgressDeadlineExceeded") return failed(explanation(progress));
  const wanted = object.spec?.replicas ?? 1;
  const rolled = rollout(wanted, object.status.updatedReplicas, object.status.availableReplicas);
  return rolled === READY && object.status.replicas > wanted ? pending("old Pods are still running") : rolled;
}

function statefulSet({ spec, status }: KubernetesObject): Readiness {
  const wanted = spec?.replicas ?? 1;
  const strategy = spec?.updateStrategy;
  const heldBack = strategy?.type === "OnDelete" ? wanted : (strategy?.rollingUpdate?.partition ?? 0);
  return rollout(wanted, (status.updatedReplicas ?? 0) + heldBack, status.availableReplicas);
}

function rollout(wanted = 0, updated = 0, available = 0): Readiness {
  if (available < wanted) return pending(`${available} of ${wanted} Pods are available`);
  return updated < wanted ? pending(`${updated} of ${wanted} Pods are up to date`) : READY;
}

function job(object: KubernetesObject): Readiness {
  if (holding(object, "Complete")) return READY;
  const failure = holding(object, "Failed");
  return failure ? failed(explanation(failure)) : UNFINISHED;
}

function pod(object: KubernetesObject): Readiness {
  if (object.status?.phase === "Succeeded") return READY;
  if (object.status?.phase === "Failed") return failed("it has failed");
  if ((object.spec?.restartPolicy ?? "Always") !== "Always") return UNFINISHED;
  return holding(object, "Ready") ? READY : pending("it is not ready");
}

function byConditions(object: KubernetesObject): Readiness {
  const stalled = holding(object, "Stalled");
  if (stalled) return failed(explanation(stalled));
  const ready = condition(object, "Ready");
  const unready = ready && ready.status !== "True" ? ready : holding(object, "Reconciling");
  if (unready) return pending(explanation(unready));
  if (object.status?.readyToUse === false) return pending("it is not ready to use");
  const [group = ""] = object.apiVersion.split("/");
  const isCustom = group.includes(".") && !BUILT_IN_GROUPS.includes(group);
  const hasStatus = isMembers(object.status) && Object.keys(object.status).length > 0;
  return isCustom && !hasStatus ? UNOBSERVED : READY;
}

function holding(object: KubernetesObject, type: string): Condition | undefined {
  const found = condition(object, type);
  return found?.status === "True" ? found : undefined;
}

function explanation({ message, reason, type }: Condition): string {
  return message || reason || type;
}
