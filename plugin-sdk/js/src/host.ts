import type { Request, Response } from "./http.ts";
import { toJson } from "./json.ts";
import type { Kind } from "./kinds.ts";
import type { KubernetesObject } from "./object.ts";
import type { Selector } from "./selector.ts";

export type Level = "debug" | "info" | "warn" | "error";
export type Severity = "normal" | "warning";

/** How the host treats a child. */
export interface ChildOptions {
  /** `never` creates it once, as for a generated password. `recreate` replaces it when it changes, as for a Job. */
  update?: "in-place" | "never" | "recreate";
  /** `keep` outlives the plan and the subject. `after-finalize` stays until `finalize` is done. */
  prune?: "delete" | "keep" | "after-finalize";
  /** Takes over an existing object of this name, if it has no controller. */
  adopt?: boolean;
}

export interface Reference {
  kind: Kind;
  namespace: string | undefined;
  name: string;
}

export interface WireRequest {
  method: string;
  url: string;
  headers: [string, string][];
  body: Uint8Array;
}

/** The contract, as the component's imports and a unit test's recorder both provide it. Plans are JSON text. */
export interface Host {
  subject(): KubernetesObject;
  children(kind: Kind): KubernetesObject[];
  get(target: Reference): KubernetesObject | undefined;
  select(kind: Kind, namespace: string | undefined, selector: Selector, text: string): KubernetesObject[];
  served(kind: Kind): boolean;
  settings(): unknown;
  now(): number;
  random(count: number): Uint8Array;

  ensure(child: string, options: string): void;
  keep(child: Reference): void;
  amend(fields: string, options: string): void;
  remove(target: Reference, options: string): void;
  setStatus(status: string): void;
  setCondition(name: string, holds: boolean | null, reason: string, message: string): void;
  enter(state: string): void;
  event(severity: Severity, reason: string, note: string): void;
  wakeAfter(milliseconds: number): void;

  send(request: WireRequest): Response;
  note(key: string): string | undefined;
  putNote(key: string, value: string | undefined): void;
  log(level: Level, message: string): void;
}

/** An empty namespace, as `cx.namespace` is for a cluster-scoped subject, is none. */
export function reference({ apiVersion, kind }: Kind, name: string, namespace?: string): Reference {
  return { kind: { apiVersion, kind }, namespace: namespace || undefined, name };
}

export function wireRequest({ method = "GET", url, headers = {}, bearer, json, body = "" }: Request): WireRequest {
  const all = new Map<string, string>();
  if (bearer !== undefined) all.set("authorization", `Bearer ${bearer.trim()}`);
  if (json !== undefined) all.set("content-type", "application/json");
  for (const [name, value] of Object.entries(headers)) all.set(name.toLowerCase(), value);
  const content = json === undefined ? body : toJson(json);
  return {
    method,
    url,
    headers: [...all],
    body: typeof content === "string" ? new TextEncoder().encode(content) : content,
  };
}
