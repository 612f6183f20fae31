import type { Host, Level, Reference, Severity, WireRequest } from "../host.ts";
import { Denied, Response } from "../http.ts";
import { own, toJson } from "../json.ts";
import type { Kind } from "../kinds.ts";
import { merge } from "../merge.ts";
import type { KubernetesObject, Manifest } from "../object.ts";
import { matches, type Selector } from "../selector.ts";
import type { Given, Planned } from "./types.ts";

/** A value as it would arrive from the other side of the contract. */
export function copy<T>(value: T): T {
  return JSON.parse(toJson(value));
}

const isOf = (object: Kind, { apiVersion, kind }: Kind) => object.apiVersion === apiVersion && object.kind === kind;

/** A host that answers from what a test gave, and writes down the plan. */
export class Recorder implements Host {
  readonly planned: Omit<Planned, "outcome" | "message">;
  readonly #given: Given;
  readonly #subject: KubernetesObject;
  #noise = 0;

  constructor(kind: Kind, given: Given) {
    const metadata = { name: "test", namespace: "default", generation: 1 };
    this.#given = given;
    this.#subject = merge({ ...kind, metadata, spec: given.spec }, given.subject);
    this.planned = {
      children: [],
      options: [],
      kept: [],
      amended: [],
      removed: [],
      conditions: {},
      events: [],
      requests: [],
      journal: { ...given.journal },
      log: [],
      child: (kind, name) => this.planned.children.find((child) => isOf(child, kind) && child.metadata.name === name),
    };
  }

  #find(among: readonly Manifest[], kind: Kind, namespace = this.#subject.metadata.namespace): KubernetesObject[] {
    const inReach = ({ metadata }: Manifest) => namespace === "*" || (metadata.namespace ?? namespace) === namespace;
    const key = ({ metadata }: Manifest) => `${metadata.namespace ?? ""} ${metadata.name}`;
    const found = among.filter((object) => isOf(object, kind) && inReach(object));
    return copy(found.sort((a, b) => (key(a) < key(b) ? -1 : 1))) as KubernetesObject[];
  }

  #existing(kind: Kind, namespace: string | undefined): KubernetesObject[] {
    return this.#find([...(this.#given.children ?? []), ...(this.#given.objects ?? [])], kind, namespace);
  }

  subject() {
    return copy(this.#subject);
  }

  children(kind: Kind) {
    return this.#find(this.#given.children ?? [], kind, "*");
  }

  get({ kind, namespace, name }: Reference) {
    return this.#existing(kind, namespace).find((object) => object.metadata.name === name);
  }

  select(kind: Kind, namespace: string | undefined, selector: Selector) {
    return this.#existing(kind, namespace).filter((object) => matches(selector, object));
  }

  served(kind: Kind) {
    return !this.#given.unserved?.some((unserved) => isOf(unserved, kind));
  }

  settings() {
    return copy(this.#given.settings ?? {});
  }

  now() {
    return this.#given.now?.getTime() ?? 0;
  }

  /** The same sequence in every run. */
  random(count: number) {
    return Uint8Array.from({ length: count }, () => {
      this.#noise = (Math.imul(this.#noise, 1_664_525) + 1_013_904_223) >>> 0;
      return this.#noise >>> 24;
    });
  }

  ensure(child: string, options: string) {
    this.planned.children.push(JSON.parse(child));
    this.planned.options.push(JSON.parse(options));
  }

  keep(child: Reference) {
    this.planned.kept.push(child);
  }

  amend(fields: string) {
    this.planned.amended.push(JSON.parse(fields));
  }

  remove(target: Reference) {
    this.planned.removed.push(target);
  }

  setStatus(status: string) {
    this.planned.status = JSON.parse(status);
  }

  setCondition(name: string, holds: boolean | null, reason: string, message: string) {
    this.planned.conditions[name] = { holds, reason, message };
  }

  enter(state: string) {
    this.planned.state = state;
  }

  event(severity: Severity, reason: string, note: string) {
    this.planned.events.push({ severity, reason, note });
  }

  wakeAfter(milliseconds: number) {
    this.planned.wakeAfter = Math.min(this.planned.wakeAfter ?? milliseconds, milliseconds);
  }

  send({ method, url, headers, body }: WireRequest) {
    const sent = { method, url, headers: Object.fromEntries(headers), body: new TextDecoder().decode(body) };
    this.planned.requests.push(sent);
    if (!this.#given.server) throw new Denied("the test gave no server");
    const reply = this.#given.server(sent);
    const content = reply.json === undefined ? (reply.body ?? "") : toJson(reply.json);
    const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
    return new Response(reply.status ?? 200, Object.entries(reply.headers ?? {}), bytes);
  }

  note(key: string) {
    return own(this.planned.journal, key);
  }

  putNote(key: string, value: string | undefined) {
    if (value === undefined) delete this.planned.journal[key];
    else this.planned.journal[key] = value;
  }

  log(level: Level, message: string) {
    this.planned.log.push({ level, message });
  }
}
