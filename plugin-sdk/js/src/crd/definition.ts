import type { z } from "zod";
import type { Kind } from "../kinds.ts";
import { jsonSchema, type Schema } from "./json-schema.ts";
import { structural } from "./structural.ts";

/** A kind that the plugin defines. */
export interface KindOptions extends Kind {
  spec?: z.ZodType;
  status?: z.ZodType;
  clusterScoped?: boolean;
  /** For a plural that the rules of English spelling get wrong. */
  plural?: string;
  shortNames?: readonly string[];
  /** Columns for `kubectl get`, such as `{ URL: ".status.url" }`. The host adds Ready, Status and Age. */
  columns?: Record<string, string>;
  /** A CustomResourceDefinition to use as it is, in place of a generated one. */
  crd?: object;
}

const GENERATING = ["clusterScoped", "plural", "shortNames", "columns"] as const;
export const KIND_OPTIONS = ["apiVersion", "kind", "spec", "status", "crd", ...GENERATING];

/** The kind's CustomResourceDefinition. */
export function definition(options: KindOptions): object {
  const { apiVersion, kind, crd, shortNames = [], columns = {} } = options;
  if (crd) {
    const idle = GENERATING.find((option) => options[option] !== undefined);
    if (idle) throw new TypeError(`${kind} has both \`crd\` and \`${idle}\`: say it in the CRD instead`);
    return crd;
  }
  if (!options.spec) {
    throw new TypeError(
      `${kind} has no \`spec\`: give one, or write \`for: { apiVersion, kind }\` if the kind exists already`,
    );
  }
  const [group, version] = apiVersion.split("/");
  if (!version) throw new TypeError(`${kind} needs a group, as in example.com/v1`);

  const spec = part(kind, "spec", options.spec);
  const status = options.status
    ? part(kind, "status", options.status)
    : { type: "object", description: "What the operator reports." };
  const isOptional = !spec.required && !spec.oneOf && !spec["x-kubernetes-validations"];
  const root: Schema = {
    type: "object",
    description: spec.description,
    required: isOptional ? undefined : ["spec"],
    // Without a default, an object with no spec would get none of the defaults within it.
    properties: { spec: isOptional ? { default: {}, ...spec } : spec, status },
  };
  const printed = Object.entries(columns).map(([name, jsonPath]) => ({
    name,
    jsonPath,
    type: columnType(root, jsonPath),
  }));
  const plural = options.plural ?? pluralOf(kind);
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: options.clusterScoped ? "Cluster" : "Namespaced",
      names: { kind, plural, shortNames: listed(shortNames) },
      versions: [
        {
          name: version,
          served: true,
          storage: true,
          subresources: { status: {} },
          schema: { openAPIV3Schema: root },
          additionalPrinterColumns: listed(printed),
        },
      ],
    },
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
function listed<T>(items: readonly T[]): readonly T[] | undefined {
  return items.length > 0 ? items : undefined;
}

function columnType(root: Schema, path: string): string {
  const names = path.split(".").slice(1);
  const field = names.reduce<Schema | undefined>((schema, name) => schema?.properties?.[name], root);
  if (field?.format === "date-time") return "date";
  return ["integer", "number", "boolean"].find((scalar) => scalar === field?.type) ?? "string";
}

function pluralOf(kind: string): string {
  const word = kind.toLowerCase();
  if (/[^aeiou]y$/.test(word)) return `${word.slice(0, -1)}ies`;
  return /([sxz]|[cs]h)$/.test(word) ? `${word}es` : `${word}s`;
}
