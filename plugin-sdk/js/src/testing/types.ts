import type { Operation, User } from "../admission.ts";
import type { ChildOptions, Level, Reference, Severity } from "../host.ts";
import type { Kind } from "../kinds.ts";
import type { KubernetesObject, Manifest } from "../object.ts";

/** A subject and the cluster around it. An object with no namespace is found in every one. */
export interface Given {
  spec?: unknown;
  /** Merged into the subject, which is named `test` in the namespace `default`: its metadata, say, or its status. */
  subject?: object;
  /** The controller's children that exist. */
  children?: readonly Manifest[];
  /** The other objects that exist. */
  objects?: readonly Manifest[];
  /** Kinds that the cluster does not serve. */
  unserved?: readonly Kind[];
  settings?: object;
  /** The default is the Unix epoch. It sets `cx.now()`, not `Date`. */
  now?: Date;
  journal?: Record<string, string>;
  /** Answers every HTTP request, or throws one of `http`'s errors. */
  server?: (request: Sent) => Reply;
}

/** A write of the subject, for a webhook. */
export interface Write extends Omit<Given, "children" | "journal" | "server"> {
  /** Replaces the spec in the old object, which is otherwise like the subject. */
  oldSpec?: unknown;
  /** Merged into the old object. */
  oldObject?: object;
  /** The default is UPDATE if something old is given, and otherwise CREATE. */
  operation?: Operation;
  user?: Partial<User>;
  dryRun?: boolean;
}

/** What a webhook's function said. */
export interface Answer {
  /** Any refuses the write. */
  errors: { field: string; message: string }[];
  warnings: string[];
  /** As it would be stored. */
  object: KubernetesObject;
  log: { level: Level; message: string }[];
}

export interface Sent {
  method: string;
  url: string;
  /** By their names in lower case. */
  headers: Record<string, string>;
  body: string;
}

export interface Reply {
  /** The default is 200. */
  status?: number;
  headers?: Record<string, string>;
  json?: unknown;
  body?: string | Uint8Array;
}

/** What a function asked for. */
export interface Planned {
  outcome: "done" | "waiting" | "retry" | "stalled";
  /** Empty when it is done. */
  message: string;
  children: KubernetesObject[];
  /** One for each of `children`. */
  options: ChildOptions[];
  kept: Reference[];
  amended: KubernetesObject[];
  removed: Reference[];
  state?: string;
  status?: unknown;
  conditions: Record<string, { holds: boolean | null; reason: string; message: string }>;
  events: { severity: Severity; reason: string; note: string }[];
  /** In milliseconds. */
  wakeAfter?: number;
  requests: Sent[];
  /** As the function left it. */
  journal: Record<string, string>;
  log: { level: Level; message: string }[];
  /** The planned child of this kind and name. */
  child(kind: Kind, name: string): KubernetesObject | undefined;
}
