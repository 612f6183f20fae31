import { own } from "./json.ts";
import type { Kind } from "./kinds.ts";

// biome-ignore lint/suspicious/noExplicitAny: the fields depend on the kind, and `parse` gives them a type.
type Unchecked = any;

/** An object that was read. Reach into it with `?.`, or `parse` the part that you need. */
export interface KubernetesObject extends Kind {
  metadata: {
    name: string;
    namespace?: string;
    uid?: string;
    generation?: number;
    creationTimestamp?: string;
    deletionTimestamp?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    [field: string]: Unchecked;
  };
  spec?: Unchecked;
  status?: Unchecked;
  data?: Unchecked;
  [field: string]: Unchecked;
}

/** An object to plan. Members that are `undefined` or `null` are left out. */
export interface Manifest extends Kind {
  metadata: { name: string; namespace?: string | undefined; [field: string]: Unchecked };
  [field: string]: Unchecked;
}

export interface Condition {
  type: string;
  status: "True" | "False" | "Unknown";
  reason?: string;
  message?: string;
  observedGeneration?: number;
  lastTransitionTime?: string;
}

/** The condition of this type in an object's status. */
export function condition(object: KubernetesObject | undefined, type: string): Condition | undefined {
  const conditions = object?.status?.conditions;
  return Array.isArray(conditions) ? conditions.find((condition) => condition?.type === type) : undefined;
}

/** A value of a ConfigMap or, decoded, of a Secret. `undefined` if it is missing or is not text. */
export function data(object: KubernetesObject | undefined, key: string): string | undefined {
  const stored = own(object?.data, key);
  if (typeof stored !== "string") return undefined;
  if (object?.kind !== "Secret") return stored;
  try {
    const bytes = Uint8Array.from(atob(stored), (byte) => byte.charCodeAt(0));
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return undefined;
  }
}
