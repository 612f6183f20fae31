import { BUILT_IN_GROUPS } from "./built-in.ts";
import { isMembers } from "./json.ts";
import { type Condition, condition, type KubernetesObject } from "./object.ts";

/** For a Job, or a Pod that runs once, `ready` means that it has succeeded. `failed` is not expected to mend. */
export type Readiness = { readonly state: "ready" } | { readonly state: "pending" | "failed"; readonly why: string };

export const pending = (why: string): Readiness => ({ state: "pending", why });
const failed = (why: string): Readiness => ({ state: "failed", why });
const READY: Readiness = { state: "ready" };
const UNOBSERVED = pending("its controller has not caught up yet");
const UNFINISHED = pending("it has not finished");

/**
 * Knows Deployments, StatefulSets, DaemonSets, ReplicaSets, ReplicationControllers, Jobs, Pods, claims, CRDs and
 * APIServices, and for other kinds goes by the condition `Ready`. `Stalled` and `Reconciling` count on any kind. A
 * status that lags behind the spec is not ready, and neither is a custom resource with no status yet. One whose
 * status has none of those conditions counts as ready, so judge such a kind yourself.
 */
export function readiness(object: KubernetesObject): Readiness {
  const lags = (seen: unknown) => typeof seen === "number" && seen < (object.metadata.generation ?? 0);
  if (object.metadata.deletionTimestamp) return pending("it is being deleted");
  if (lags(object.status?.observedGeneration) || lags(condition(object, "Ready")?.observedGeneration)) {
    return UNOBSERVED;
  }
  const [verdict, stalled, reconciling] = [byKind(object), holding(object, "Stalled"), holding(object, "Reconciling")];
  if (stalled && verdict.state !== "failed") return failed(explanation(stalled));
  if (verdict !== READY) return verdict;
  if (reconciling) return pending(explanation(reconciling));
  if (object.status?.readyToUse === false) return pending("it is not ready to use");
  const [group = ""] = object.apiVersion.split("/");
  const isCustom = group.includes(".") && !BUILT_IN_GROUPS.includes(group);
  const hasStatus = isMembers(object.status) && Object.keys(object.status).length > 0;
  return isCustom && !hasStatus ? UNOBSERVED : READY;
}

function byKind(object: KubernetesObject): Readiness {
  const isObserved = typeof object.status?.observedGeneration === "number";
  const workload = (judge: typeof readiness) => (isObserved ? judge(object) : UNOBSERVED);
  switch (`${object.apiVersion} ${object.kind}`) {
    case "apps/v1 Deployment":
      return workload(deployment);
    case "apps/v1 StatefulSet":
      return workload(statefulSet);
    case "apps/v1 DaemonSet":
      return workload(({ status }) =>
        rollout(status.desiredNumberScheduled, status.updatedNumberScheduled, status.numberAvailable),
      );
    case "apps/v1 ReplicaSet":
    case "v1 ReplicationController":
      return replicaSet(object);
    case "batch/v1 Job":
      return job(object);
    case "v1 Pod":
      return pod(object);
    case "v1 PersistentVolumeClaim":
      return object.status?.phase === "Bound" ? byCondition(object, "Ready") : pending("it is not bound yet");
    case "apiextensions.k8s.io/v1 CustomResourceDefinition":
      return definition(object);
    case "apiregistration.k8s.io/v1 APIService":
      return condition(object, "Available") ? byCondition(object, "Available") : UNOBSERVED;
    default:
      return byCondition(object, "Ready");
  }
}

function deployment(object: KubernetesObject): Readiness {
  const progress = condition(object, "Progressing");
  if (progress?.reason === "ProgressDeadlineExceeded") return failed(explanation(progress));
  return scaled(object, object.status.updatedReplicas);
}

function statefulSet(object: KubernetesObject): Readiness {
  const strategy = object.spec?.updateStrategy;
  const { availableReplicas, updatedReplicas, currentRevision, updateRevision } = object.status;
  if (strategy?.type === "OnDelete") return rollout(replicas(object), replicas(object), availableReplicas);
  const partition = strategy?.rollingUpdate?.partition;
  const verdict = scaled(object, (updatedReplicas ?? 0) + (partition ?? 0));
  // A partition may keep the old revision current for good.
  if (verdict !== READY || typeof partition === "number") return verdict;
  const isBehind = currentRevision && updateRevision && currentRevision !== updateRevision;
  return isBehind ? pending("its new revision is not current yet") : READY;
}

function replicaSet(object: KubernetesObject): Readiness {
  const failure = holding(object, "ReplicaFailure");
  // It never replaces a Pod, so none is out of date.
  return failure ? pending(explanation(failure)) : scaled(object, replicas(object));
}

function scaled(object: KubernetesObject, updated?: number): Readiness {
  const rolled = rollout(replicas(object), updated, object.status?.availableReplicas);
  const hasMore = object.status?.replicas > replicas(object);
  return rolled === READY && hasMore ? pending("old Pods are still running") : rolled;
}

function replicas({ spec }: KubernetesObject): number {
  return spec?.replicas ?? 1;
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
  if (object.status?.phase === "Running" && !holding(object, "Ready")) {
    for (const { name = "", state } of object.status.containerStatuses ?? []) {
      if (state?.waiting?.reason === "CrashLoopBackOff") return failed(`container ${name} keeps crashing`);
    }
  }
  if ((object.spec?.restartPolicy ?? "Always") !== "Always") return UNFINISHED;
  return holding(object, "Ready") ? READY : pending("it is not ready");
}

function definition(object: KubernetesObject): Readiness {
  const conditions = [condition(object, "NamesAccepted"), condition(object, "Established")];
  const refusal = conditions.find((each) => each?.status === "False" && each.reason !== "Installing");
  if (refusal) return failed(explanation(refusal));
  return holding(object, "Established") ? READY : pending("it is not established yet");
}

function byCondition(object: KubernetesObject, type: string): Readiness {
  const found = condition(object, type);
  return found && found.status !== "True" ? pending(explanation(found)) : READY;
}

function holding(object: KubernetesObject, type: string): Condition | undefined {
  const found = condition(object, type);
  return found?.status === "True" ? found : undefined;
}

function explanation({ message, reason, type }: Condition): string {
  return message || reason || type;
}
