import type { z } from "zod";
import { addVersion } from "./crd/definition.ts";
import { SERVING, type Serving } from "./crd/version.ts";
import type { Kind } from "./kinds.ts";
import { checkFunction, checkOptions } from "./options.ts";
import { definedAs } from "./registry.ts";

declare const TYPES: unique symbol;

/** What `defineKind` returns: a kind that remembers its types. */
export interface TypedKind<Spec = unknown, Status = unknown> extends Kind {
  readonly [TYPES]?: { spec: Spec; status: Status };
}

/** What `controller` or `defineKind` returned. */
export type Declared<Spec, Status> =
  | TypedKind<Spec, Status>
  | { readonly for: Kind; readonly spec?: z.ZodType<Spec>; readonly status?: z.ZodType<Status> };

/** Another version of a kind. The hub's columns, selectable fields and scale do not carry over, since paths may differ. */
export interface VersionOptions<Spec = unknown, Status = unknown, HubSpec = unknown, HubStatus = unknown>
  extends Serving {
  /** Without the group, as in `v1`. */
  name: string;
  spec: z.ZodType<Spec>;
  toHub: (spec: NoInfer<Spec>) => HubSpec;
  fromHub: (spec: HubSpec) => NoInfer<Spec>;
  /** The default is the hub's. Make its fields optional: a status that does not fit converts to an empty one. */
  status?: z.ZodType<Status>;
  statusToHub?: (status: NoInfer<Status>) => HubStatus;
  statusFromHub?: (status: HubStatus) => NoInfer<Status>;
  /** Stores objects in this version instead of the hub. */
  storage?: boolean;
  /** The default is true. */
  served?: boolean;
  /** Paths, such as `spec.legacy`, that are not meant to survive a trip through the hub. */
  lossy?: readonly string[];
}

const SPEC_FUNCTIONS = ["toHub", "fromHub"] as const;
const STATUS_FUNCTIONS = ["statusToHub", "statusFromHub"] as const;
const OPTIONS = ["name", "spec", ...SPEC_FUNCTIONS, "status", ...STATUS_FUNCTIONS, "storage", "served", "lossy"];

/**
 * Adds a version to one of the plugin's own kinds. The version that the kind was declared in is its hub, which
 * `reconcile` sees. The functions can read nothing, and fail by throwing an `Error` with a message.
 */
export function defineVersion<HubSpec, HubStatus, Spec, Status = never>(
  hub: Declared<HubSpec, HubStatus>,
  options: VersionOptions<Spec, Status, NoInfer<HubSpec>, NoInfer<HubStatus>>,
): void {
  const defined = definedAs(kindOf(hub));
  if (!defined)
    throw new TypeError("defineVersion needs a kind of the plugin's own, from controller() or defineKind()");
  const what = `the version ${options.name} of ${defined.options.kind}`;
  checkOptions(what, options, [...OPTIONS, ...SERVING]);
  if (!options.name || options.name.includes("/"))
    throw new TypeError(`${what} needs a \`name\` such as v1, with no group`);
  if (!options.spec) throw new TypeError(`${what} has no \`spec\`: give it a z.object()`);
  if (!options.status && STATUS_FUNCTIONS.some((name) => options[name]))
    throw new TypeError(`${what} has a function for its status but no \`status\`: give it a z.object()`);
  for (const name of [...SPEC_FUNCTIONS, ...(options.status ? STATUS_FUNCTIONS : [])])
    checkFunction(`\`${name}\` of ${what}`, options[name], "(given) => ({ … })");
  addVersion(defined, options as VersionOptions);
}

export function kindOf(declared: Kind | { readonly for: Kind }): Kind {
  const { apiVersion, kind } = "for" in declared ? declared.for : declared;
  return { apiVersion, kind };
}
