import { type Hooks, mutate, type Operation, validate } from "./admission.ts";
import type { Grant, Kind } from "./kinds.ts";
import { checkFunction, checkOptions } from "./options.ts";
import { definedAs, registry } from "./registry.ts";
import { type Selector, selectorText } from "./selector.ts";
import { type Declared, kindOf } from "./version.ts";

export interface WebhookOptions<Spec> extends Hooks<Spec> {
  /** Any kind, or what `controller` or `defineKind` returned, which brings its `spec` along. */
  for: Declared<Spec, unknown>;
  /** The default is the kind in lower case. */
  name?: string;
  /** Only objects with these labels are sent. */
  whenLabelled?: Selector;
  /** It may read these kinds, beside its own. */
  reads?: readonly Grant[];
  /** The default is CREATE and UPDATE. A deletion is only validated. */
  operations?: readonly Operation[];
  /** For when there is no answer, as after a crash. The default is `Fail` on the plugin's own kinds, else `Ignore`. */
  failurePolicy?: "Fail" | "Ignore";
}

/** What {@link webhook} registered, for a unit test to run. */
export interface Webhook<Spec = unknown> extends Readonly<Hooks<Spec>> {
  readonly for: Kind;
}

const OPTIONS = ["for", "name", "spec", "validate", "mutate", "whenLabelled", "reads", "operations", "failurePolicy"];

/** Has the API server ask before it writes an object of a kind: `mutate` edits it, and then `validate` judges it. */
export function webhook<Spec = unknown>(options: WebhookOptions<Spec>): Webhook<Spec> {
  const { for: target, whenLabelled, reads, operations, failurePolicy } = options;
  const kind = kindOf(target ?? {});
  if (!kind.apiVersion || !kind.kind)
    throw new TypeError("a webhook needs `for`: a kind, or what controller() returned");
  const name = options.name ?? kind.kind.toLowerCase();
  checkOptions(`the webhook ${name}`, options, OPTIONS);
  const given = (["validate", "mutate"] as const).filter((which) => options[which] !== undefined);
  if (given.length === 0)
    throw new TypeError(`the webhook ${name} does nothing: give it \`validate\`, \`mutate\` or both`);
  for (const which of given) checkFunction(`the ${which} function of ${name}`, options[which], "(admission) => { … }");

  const declared = "for" in target ? target.spec : (definedAs(kind)?.options.spec as Hooks<Spec>["spec"]);
  const registered = { ...options, for: kind, spec: options.spec ?? declared };
  const objects = { ...kind, labels: whenLabelled && selectorText(whenLabelled) };
  const flags = Object.fromEntries(given.map((which) => [which, true]));
  registry.webhooks.push({
    manifest: { name, for: objects, ...flags, operations, failurePolicy, reads },
    validate: (host, request) => validate(registered, host, request),
    mutate: (host, request) => mutate(registered, host, request),
  });
  return registered;
}
