/**
 * Rewrites a JSON Schema as the "structural" one that Kubernetes demands: one type for each node, and alternatives
 * merged. What cannot be said there is left to zod, which checks the spec again on every call.
 */

import { isMembers } from "../json.ts";
import { RULE, type Schema } from "./json-schema.ts";

const ANYTHING = "x-kubernetes-preserve-unknown-fields";
const INT_OR_STRING = "x-kubernetes-int-or-string";
const RULES = "x-kubernetes-validations";
const COPIED =
  /^(default|description|enum|required|multipleOf|(min|max)(imum|Items|Length|Properties)|x-kubernetes-.*)$/;
/** The server warns of formats that it does not know. */
const FORMATS = ["byte", "cidr", "date", "date-time", "email", "hostname", "ipv4", "ipv6", "uri", "uuid"];
/** The server's RE2 lacks lookaround, back references and long repeats, and spells Unicode otherwise. */
const NOT_RE2 = /\(\?<?[=!]|\\[1-9ckupP]|\[\^?\]|\d{4},?\}/;

export function structural(schema: Schema, path: string): Schema {
  const types = [schema.type ?? []].flat();
  const alternatives = schema.oneOf ?? schema.anyOf ?? (types.length > 1 ? types.map((type) => ({ type })) : []);
  const variants = alternatives.filter(({ type }) => type !== "null").map((variant) => structural(variant, path));
  const parts = [
    constraints(schema),
    types.length === 1 && types[0] !== "null" ? { type: types[0] } : {},
    types[0] === "object" ? members(schema, path) : {},
    types[0] === "array" ? { items: items(schema, path) } : {},
    variants.length > 0 ? either(variants, schema.oneOf !== undefined, path) : {},
    variants.length < alternatives.length ? { nullable: true } : {},
    ...(schema.allOf ?? []).map((part) => (part.type ? structural(part, path) : constraints(part))),
  ];
  const node = parts.reduce(absorb, {});
  return node.type || node[INT_OR_STRING] ? node : { ...node, [ANYTHING]: true };
}

/** The keywords that carry over without looking inside the value. */
function constraints(schema: Schema): Schema {
  const entries = Object.entries(schema);
  // zod bounds every integer by what a number holds exactly, which would only clutter the CRD.
  const isNoise = (keyword: string, value: unknown) =>
    keyword.endsWith("imum") && Math.abs(Number(value)) === Number.MAX_SAFE_INTEGER;
  const node: Schema = Object.fromEntries(
    entries.filter(([keyword, value]) => COPIED.test(keyword) && value !== null && !isNoise(keyword, value)),
  );
  if (schema.format && FORMATS.includes(schema.format)) node.format = schema.format;
  if (schema.pattern && !NOT_RE2.test(schema.pattern)) node.pattern = schema.pattern;
  if (schema.const !== undefined) node.enum = [schema.const];
  for (const [exclusive, bound] of [
    ["exclusiveMinimum", "minimum"],
    ["exclusiveMaximum", "maximum"],
  ] as const) {
    if (schema[exclusive] !== undefined) Object.assign(node, { [bound]: schema[exclusive], [exclusive]: true });
  }
  const rules = entries.filter(([keyword]) => keyword.startsWith(RULE)).map(([, rule]) => rule);
  return rules.length > 0 ? absorb(node, { [RULES]: rules }) : node;
}

function members(schema: Schema, path: string): Schema {
  const named = Object.entries(schema.properties ?? {}).map(([name, field]) => [
    name,
    structural(field, `${path}.${name}`),
  ]);
  const properties = named.length > 0 ? { properties: Object.fromEntries(named) } : {};
  const others = Object.values(schema.patternProperties ?? {})[0] ?? schema.additionalProperties;
  if (!others) return properties;
  const isMap = named.length === 0 && isMembers(others) && Object.keys(others).length > 0;
  return isMap ? { additionalProperties: structural(others, `${path}.*`) } : { ...properties, [ANYTHING]: true };
}

function items(schema: Schema, path: string): Schema {
  const listed = [...(schema.prefixItems ?? []), ...(isMembers(schema.items) ? [schema.items] : [])];
  const variants = listed.map((item) => structural(item, `${path}[]`));
  return variants.length > 0 ? either(variants, false, path) : { [ANYTHING]: true };
}

/** One node that admits every variant. Of a field that two variants constrain differently, only the type is kept. */
function either(all: Schema[], exclusive: boolean, path: string): Schema {
  const variants = [...new Map(all.map((variant) => [JSON.stringify(variant), variant])).values()];
  const [first = {}] = variants;
  if (variants.length === 1) return first;
  const are = (...types: string[]) => variants.every(({ type }) => types.includes(String(type)));
  const scalar = ["string", "integer", "number", "boolean"].find((type) => are(type));
  const node: Schema = are("object")
    ? eitherObject(variants, exclusive, path)
    : scalar
      ? { type: scalar }
      : { [are("string", "integer") ? INT_OR_STRING : ANYTHING]: true };
  if (scalar && variants.every((variant) => variant.enum))
    node.enum = [...new Set(variants.flatMap((variant) => variant.enum))];
  if (variants.some((variant) => variant.nullable)) node.nullable = true;
  if (variants.some((variant) => countRules(variant) > countRules(node))) {
    throw new TypeError(`a CEL rule inside a variant of ${path} would be lost; put it on the union instead`);
  }
  return node;
}

function eitherObject(variants: Schema[], exclusive: boolean, path: string): Schema {
  const properties: Record<string, Schema> = {};
  for (const name of new Set(variants.flatMap((variant) => Object.keys(variant.properties ?? {})))) {
    const sameName = variants.map((variant) => variant.properties?.[name]).filter((field) => field !== undefined);
    // A default would add one variant's field to the others.
    const { default: _, ...merged } = either(sameName, false, `${path}.${name}`);
    properties[name] = merged;
  }
  const required = variants[0]?.required?.filter((name) =>
    variants.every((variant) => variant.required?.includes(name)),
  );
  const signatures = variants.map(signature);
  return {
    type: "object",
    ...(Object.keys(properties).length > 0 && { properties }),
    ...(required?.length && { required }),
    ...(exclusive && signatures.every(({ properties }) => properties) && { oneOf: signatures }),
    ...(variants.some((variant) => variant[ANYTHING] || variant.additionalProperties) && { [ANYTHING]: true }),
  };
}

/** What tells a variant from the others: the fields that it needs, and the values of its tag. */
function signature({ required, properties = {} }: Schema): Schema {
  const tags = Object.entries(properties).filter(([name, field]) => field.enum && required?.includes(name));
  const values = tags.map(([name, field]) => [name, { enum: field.enum }]);
  return { required, ...(tags.length > 0 && { properties: Object.fromEntries(values) }) };
}

/** Adds a part that must hold too. Where both say something else, the first stands. */
function absorb(node: Schema, part: Schema): Schema {
  const both = { ...part, ...node };
  if (node.properties && part.properties) both.properties = { ...node.properties, ...part.properties };
  for (const list of ["required", RULES]) {
    if (node[list] && part[list]) both[list] = [...new Set([node[list], part[list]].flat())];
  }
  return both;
}

/** How many nodes at or below this one have CEL rules. */
function countRules(node: unknown): number {
  return isMembers(node)
    ? Object.values(node).reduce((sum: number, inner) => sum + countRules(inner), Number(RULES in node))
    : 0;
}
