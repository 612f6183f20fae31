import type { z } from "zod";
import { checkOptions } from "../options.ts";
import { jsonSchema, type Schema } from "./json-schema.ts";
import { structural } from "./structural.ts";

/** What a CRD says of any one version, beside its schema. */
export interface Serving {
  /** Columns for `kubectl get`, such as `{ URL: ".status.url" }`. The host adds Ready, Status and Age. */
  columns?: Record<string, string>;
  /** The paths that a field selector may use, such as `.spec.port`. */
  selectableFields?: readonly string[];
  /** The paths behind `kubectl scale` and autoscalers, such as `.spec.replicas` and `.status.replicas`. */
  scale?: { specReplicas: string; statusReplicas: string; labelSelector?: string };
  /** `true`, or the warning for clients. */
  deprecated?: boolean | string;
}

export const SERVING = ["columns", "selectableFields", "scale", "deprecated"] as const;

interface Options extends Serving {
  name: string;
  spec: z.ZodType;
  status: z.ZodType | undefined;
  served?: boolean;
  storage?: boolean;
}

export type Entry = ReturnType<typeof versionEntry>;

/** One of a CRD's `versions`. */
export function versionEntry(kind: string, options: Options) {
  const { name, served = true, storage = false, columns = {}, selectableFields = [], scale, deprecated } = options;
  if (scale) {
    checkOptions(`the scale of ${kind}`, scale, ["specReplicas", "statusReplicas", "labelSelector"]);
    if (!scale.specReplicas || !scale.statusReplicas)
      throw new TypeError(`the scale of ${kind} needs the paths \`specReplicas\` and \`statusReplicas\``);
  }
  const root = rootSchema(kind, options);
  const printed = Object.entries(columns).map(([name, jsonPath]) => ({
    name,
    jsonPath,
    type: columnType(root, jsonPath),
  }));
  const paths = scale && {
    specReplicasPath: scale.specReplicas,
    statusReplicasPath: scale.statusReplicas,
    labelSelectorPath: scale.labelSelector,
  };
  return {
    name,
    served,
    storage,
    subresources: { status: {}, scale: paths },
    schema: { openAPIV3Schema: root },
    additionalPrinterColumns: listed(printed),
    selectableFields: listed(selectableFields.map((jsonPath) => ({ jsonPath }))),
    deprecated: deprecated ? true : undefined,
    deprecationWarning: (typeof deprecated === "string" && deprecated) || undefined,
  };
}

function rootSchema(kind: string, options: Options): Schema {
  const spec = part(kind, "spec", options.spec);
  const status = options.status
    ? part(kind, "status", options.status)
    : { type: "object", description: "What the operator reports." };
  const isOptional = !spec.required && !spec.oneOf && !spec["x-kubernetes-validations"];
  return {
    type: "object",
    description: spec.description,
    required: isOptional ? undefined : ["spec"],
    // Without a default, an object with no spec would get none of the defaults within it.
    properties: { spec: isOptional ? { default: {}, ...spec } : spec, status },
  };
}

function part(kind: string, name: string, schema: z.ZodType): Schema {
  try {
    const root = { type: "object", ...structural(jsonSchema(schema, name), name) };
    if (root.type !== "object") throw new TypeError(`${name} must be a z.object()`);
    return root;
  } catch (cause) {
    throw new TypeError(`${kind} cannot become a CRD: ${cause instanceof Error ? cause.message : cause}`, { cause });
  }
}

/** The server drops an empty list, and the host would then take the CRD for changed. */
export function listed<T>(items: readonly T[]): readonly T[] | undefined {
  return items.length > 0 ? items : undefined;
}

function columnType(root: Schema, path: string): string {
  const names = path.split(".").slice(1);
  const field = names.reduce<Schema | undefined>((schema, name) => schema?.properties?.[name], root);
  if (field?.format === "date-time") return "date";
  return ["integer", "number", "boolean"].find((scalar) => scalar === field?.type) ?? "string";
}
