import type { z } from "zod";
import { type Host, reference } from "./host.ts";
import { type Kind, NAMESPACE } from "./kinds.ts";
import type { KubernetesObject } from "./object.ts";
import { parse } from "./parse.ts";
import { type Selector, selectorText } from "./selector.ts";

/** What a controller declared about its subjects. */
export interface Shape<Spec, Status, State extends string> {
  /** Checks and types `cx.spec`. A subject that does not fit is stalled, with the field's path. */
  spec?: z.ZodType<Spec>;
  /** Types `cx.setStatus`, and checks `cx.status`. */
  status?: z.ZodType<Status>;
  /** Each state, with those that may follow it. */
  states?: Record<State, readonly NoInfer<State>[]>;
}

/** The half of a context that reads. Whatever is read, or found missing, wakes the subject when it changes. */
export class Observer<Spec, Status, State extends string> {
  /** The whole object that is being reconciled. */
  readonly subject: KubernetesObject;
  /** The subject's name. */
  readonly name: string;
  /** The subject's namespace, which is empty if it is cluster-scoped. */
  readonly namespace: string;
  readonly spec: Spec;
  protected readonly host: Host;
  readonly #shape: Shape<unknown, unknown, string>;

  constructor(host: Host, shape: Shape<Spec, Status, State>) {
    this.host = host;
    this.#shape = shape;
    this.subject = host.subject();
    this.name = this.subject.metadata.name;
    this.namespace = this.subject.metadata.namespace ?? "";
    const spec = this.subject.spec ?? {};
    this.spec = shape.spec ? parse(shape.spec, spec, "spec") : spec;
  }

  /** The status that an earlier call set, if any did. */
  get status(): Status | undefined {
    const { conditions, observedGeneration, ...stored } = this.subject.status ?? {};
    // The host keeps the phase of a state machine, whether or not a status was set.
    if (Object.keys(stored).every((key) => key === "phase" && this.#shape.states)) return undefined;
    return this.#shape.status ? (parse(this.#shape.status, stored, "status") as Status) : stored;
  }

  /** The state that an earlier call entered, on a kind of the plugin's own. */
  get state(): State | undefined {
    const phase = this.subject.status?.phase;
    return Object.hasOwn(this.#shape.states ?? {}, phase) ? phase : undefined;
  }

  /** This controller's children of the subject, terminating ones too. */
  children(kind: Kind): KubernetesObject[] {
    return this.host.children(kind);
  }

  /** One child, if it exists yet. Cheaper than {@link get}, and never someone else's object. */
  child(kind: Kind, name: string): KubernetesObject | undefined {
    return this.children(kind).find((child) => child.metadata.name === name);
  }

  /** One object, if it exists. Another namespace than the subject's needs `inAnyNamespace`. */
  get(kind: Kind, name: string, namespace?: string): KubernetesObject | undefined {
    return this.host.get(reference(kind, name, namespace));
  }

  /** The matching objects, sorted by namespace and name. The namespace is the subject's by default, and `*` is all. */
  select(kind: Kind, selector: Selector = {}, namespace?: string): KubernetesObject[] {
    return this.host.select(kind, namespace || undefined, selector, selectorText(selector));
  }

  /**
   * Whether the subject's whole namespace is going. Nothing can be created there any more, and a `finalize` that
   * insists would hold the namespace for ever. Needs `NAMESPACE` in `reads`.
   */
  namespaceIsTerminating(): boolean {
    return this.namespace !== "" && this.get(NAMESPACE, this.namespace)?.metadata.deletionTimestamp !== undefined;
  }

  /** Whether the cluster serves a declared kind, for optional integrations. */
  served(kind: Kind): boolean {
    return this.host.served(kind);
  }

  /** The settings that the administrator gave this plugin: an object, empty by default. */
  settings<T = Record<string, unknown>>(schema?: z.ZodType<T>): T {
    const settings = this.host.settings();
    return schema ? parse(schema, settings, "the plugin's settings") : (settings as T);
  }

  /** When this call began. */
  now(): Date {
    return new Date(this.host.now());
  }

  /** Unpredictable bytes, different on every call. */
  random(count: number): Uint8Array {
    return this.host.random(count);
  }

  /** Random letters and digits, different on every call: plan it with `{ update: "never" }`. */
  password(length: number): string {
    if (!Number.isInteger(length) || length < 0) throw new RangeError("cx.password needs a length, such as 24");
    let password = "";
    while (password.length < length) password += String.fromCharCode(...this.random(256)).replace(/[^A-Za-z0-9]/g, "");
    return password.slice(0, length);
  }

  /** A note that this controller made on the subject. Whoever may edit the subject can read and change it. */
  note(key: string): string | undefined {
    return this.host.note(key);
  }
}
