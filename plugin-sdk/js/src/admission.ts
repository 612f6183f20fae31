import type { z } from "zod";
import type { Step } from "./context.ts";
import { original } from "./edits.ts";
import type { Host } from "./host.ts";
import { toJson } from "./json.ts";
import type { KubernetesObject } from "./object.ts";
import { checkNoResult } from "./options.ts";
import { check, decode, misfit } from "./parse.ts";
import { Reader } from "./reader.ts";
import { Stalled, Stop } from "./stop.ts";

export type Operation = "CREATE" | "UPDATE" | "DELETE";

/** Who makes a request. */
export interface User {
  username: string;
  uid: string;
  groups: readonly string[];
  extra: Record<string, readonly string[]>;
}

export interface Request {
  operation: Operation;
  oldObject?: KubernetesObject | null | undefined;
  user?: Partial<User> | undefined;
  dryRun?: boolean | undefined;
}

export interface Answer {
  errors?: { field?: string; message: string }[];
  warnings?: string[];
  object?: KubernetesObject;
}

/**
 * One write that the API server asks about. `mutate` edits `spec`, `labels`, `annotations` or, for anything else,
 * `object`. Only what it changes is written.
 */
export class Admission<Spec = unknown> extends Reader {
  /** The object as it would be stored, or for a deletion as it is. */
  readonly object: KubernetesObject;
  spec: Spec;
  /** `undefined` on CREATE. */
  readonly oldObject: KubernetesObject | undefined;
  /** `undefined` on CREATE, and if the old spec does not fit its types, so that an update can repair it. */
  readonly oldSpec: Spec | undefined;
  readonly operation: Operation;
  readonly user: User;
  readonly dryRun: boolean;
  readonly #answer: Answer;

  constructor(
    host: Host,
    request: Request,
    given: Pick<Admission<Spec>, "object" | "spec" | "oldSpec">,
    answer: Answer,
  ) {
    super(host, given.object);
    this.object = given.object;
    this.spec = given.spec;
    this.oldObject = request.oldObject ?? undefined;
    this.oldSpec = given.oldSpec;
    this.operation = request.operation;
    this.user = { username: "", uid: "", groups: [], extra: {}, ...request.user };
    this.dryRun = request.dryRun ?? false;
    this.#answer = answer;
  }

  /** The object's labels, for `mutate` to edit. */
  get labels(): Record<string, string> {
    this.object.metadata.labels ??= {};
    return this.object.metadata.labels;
  }

  /** The object's annotations, for `mutate` to edit. */
  get annotations(): Record<string, string> {
    this.object.metadata.annotations ??= {};
    return this.object.metadata.annotations;
  }

  /** Refuses the write, and goes on, so that the user sees every error. `field` is like `spec.hosts[0]`, or empty. */
  refuse(field: string, message: string): void {
    if (message === undefined) throw new TypeError('refuse needs a field and a message; for no field, give ""');
    this.#answer.errors ??= [];
    this.#answer.errors.push({ ...(field && { field: wellFormed(field) }), message: wellFormed(message) });
  }

  /** A warning for the user, which does not stop the write. */
  warn(message: string): void {
    this.#answer.warnings ??= [];
    this.#answer.warnings.push(wellFormed(message));
  }
}

/** What a webhook is made of. */
export interface Hooks<Spec> {
  /** Checks and types `admission.spec`. If the spec does not fit, `mutate` is skipped and `validate` refuses. */
  spec?: z.ZodType<Spec> | undefined;
  /** Judges a write, with `refuse` and `warn`. A `Stop` that it throws refuses too. */
  validate?: Step<NoInfer<Admission<Spec>>> | undefined;
  /** Edits the object in place, before the API server checks its schema. */
  mutate?: Step<NoInfer<Admission<Spec>>> | undefined;
}

export function validate<Spec>({ spec: schema, validate }: Hooks<Spec>, host: Host, request: Request): Answer {
  if (!validate) return {};
  const object = host.subject();
  // As on the API server, a limit that came later does not hold against a spec that stays as it is.
  const isNew = !request.oldObject || toJson(object.spec) !== toJson(request.oldObject.spec);
  const spec = schema && isNew ? checkedSpecOf(schema, object) : specOf(schema, object);
  if (spec instanceof Stalled) return { errors: [{ message: spec.message }] };
  const answer: Answer = {};
  const admission = new Admission(host, request, { object, spec, oldSpec: oldSpecOf(schema, request) }, answer);
  checkNoResult("validate", ask(validate, admission), "call admission.refuse() to say no");
  return answer;
}

export function mutate<Spec>({ spec: schema, mutate }: Hooks<Spec>, host: Host, request: Request): Answer {
  if (!mutate) return {};
  const object = host.subject();
  const spec = specOf(schema, object);
  // The API server checks the schema next, and explains it better.
  if (spec instanceof Stalled) return {};
  const before = original(spec, object.spec);
  const absent = (["labels", "annotations"] as const).filter((name) => !object.metadata[name]);
  const answer: Answer = { object };
  const admission = new Admission(host, request, { object, spec, oldSpec: oldSpecOf(schema, request) }, answer);
  checkNoResult("mutate", ask(mutate, admission), "edit admission.spec or admission.object in place");
  const edited = before.edited(admission.spec);
  if (edited !== before.stored) object.spec = edited;
  for (const name of absent) if (Object.keys(object.metadata[name] ?? {}).length === 0) delete object.metadata[name];
  return answer;
}

function specOf<Spec>(schema: z.ZodType<Spec> | undefined, object: KubernetesObject): Spec | Stalled {
  return decode(schema, object.spec ?? {}, "spec");
}

function checkedSpecOf<Spec>(schema: z.ZodType<Spec>, object: KubernetesObject): Spec | Stalled {
  const result = check(schema, object.spec ?? {});
  return result.success ? result.data : misfit("spec", result.error);
}

function oldSpecOf<Spec>(schema: z.ZodType<Spec> | undefined, { oldObject }: Request): Spec | undefined {
  const spec = oldObject ? specOf(schema, oldObject) : undefined;
  return spec instanceof Stalled ? undefined : spec;
}

function ask<Spec>(step: Step<Admission<Spec>>, admission: Admission<Spec>): unknown {
  try {
    return step(admission);
  } catch (error) {
    if (!(error instanceof Stop)) throw error;
    // A function that ended early has not judged the write.
    return admission.refuse("", error.message);
  }
}

/** Half of a surrogate pair, as `slice` can leave, would make the whole answer unreadable. */
function wellFormed(text: unknown): string {
  return String(text).replace(/\p{Surrogate}/gu, "\ufffd");
}
