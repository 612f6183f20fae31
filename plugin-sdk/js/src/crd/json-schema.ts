/** From a zod schema to JSON Schema, with what zod leaves out: CEL rules, and the flags of patterns. */

import { z } from "zod";

/** The keywords that are looked into. The rest are only copied. */
export interface Schema {
  $ref?: string;
  type?: string | string[] | undefined;
  description?: string | undefined;
  format?: string;
  pattern?: string;
  enum?: unknown[];
  required?: string[] | undefined;
  properties?: Record<string, Schema>;
  patternProperties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema | boolean;
  prefixItems?: Schema[];
  allOf?: Schema[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  [keyword: string]: unknown;
}

/** Each rule has a key of its own, since zod lets an outer schema's metadata replace that of the one within. */
export const RULE = "x-rule:";

/**
 * Adds a CEL rule to an object or a field, which the API server checks on every write.
 *
 * @example rule(z.object({ min: z.int(), max: z.int() }), "self.min <= self.max", "min must not exceed max")
 */
export function rule<T extends z.ZodType>(schema: T, rule: string, message: string): T {
  return schema.meta({ [RULE + rule]: { rule, message } });
}

/** What a user may write, as a tree with no references. */
export function jsonSchema(schema: z.ZodType, path: string): Schema {
  const root = z.toJSONSchema(schema, { io: "input", override: restoreFlags }) as Schema;
  const inline = (value: unknown, within: string[], path: string): unknown => {
    if (Array.isArray(value)) return value.map((item) => inline(item, within, path));
    if (typeof value !== "object" || value === null) return value;
    const { $ref, ...rest } = value as Schema;
    if (typeof $ref !== "string") {
      const below = (key: string) =>
        ["properties", "items", "anyOf", "oneOf", "allOf"].includes(key) ? path : `${path}.${key}`;
      return Object.fromEntries(
        Object.entries(value).map(([key, member]) => [key, inline(member, within, below(key))]),
      );
    }
    if (within.includes($ref)) throw new TypeError(`${path} contains itself; make the inner field z.unknown()`);
    return inline({ ...definitions[$ref.replace("#/$defs/", "")], ...rest }, [...within, $ref], path);
  };
  const { $defs, ...tree } = root;
  const definitions = ($defs ?? {}) as Record<string, Schema>;
  return inline(tree, ["#"], path) as Schema;
}

function restoreFlags({ zodSchema, jsonSchema }: { zodSchema: z.core.$ZodTypes; jsonSchema: object }): void {
  const node = jsonSchema as Schema;
  for (const check of zodSchema._zod.def.checks ?? []) {
    const { pattern } = check._zod.def as { pattern?: RegExp };
    const flags = pattern?.flags.replace(/[^ims]/g, "");
    if (!pattern || !flags) continue;
    for (const holder of [node, ...(node.allOf ?? [])]) {
      if (holder.pattern === pattern.source) holder.pattern = `(?${flags})${pattern.source}`;
    }
  }
}
