import { z } from "zod";
import { isMembers } from "./json.ts";
import { Stalled } from "./stop.ts";

/** Checks a value against a schema. One that does not fit stalls with "cannot use `what`" and the field's path. */
export function parse<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const result = check(schema, value);
  if (result.success) return result.data;
  throw misfit(what, result.error);
}

/**
 * Like {@link parse}, but it returns a misfit, and limits, refinements and unknown fields make none.
 * A stored object that breaks a later limit must stay readable, and `mutate` may be what mends it.
 */
export function decode<T>(schema: z.ZodType<T> | undefined, value: unknown, what: string): T | Stalled {
  if (!schema) return value as T;
  // `safeParse` gives no value once there is any issue.
  const context = { async: false, skipChecks: true };
  const read = (input: unknown) => {
    const { value, issues } = schema._zod.run({ value: input, issues: [] }, context) as z.core.ParsePayload<T>;
    return { value, issue: issues.find(({ code }) => code !== "unrecognized_keys") };
  };
  const first = read(value);
  const { value: decoded, issue } = first.issue ? read(withoutPrototypes(value)) : first;
  return issue ? misfit(what, new z.ZodError([z.core.util.finalizeIssue(issue, context, z.config())])) : decoded;
}

export function misfit(what: string, error: z.ZodError): Stalled {
  return new Stalled(`cannot use ${what}: ${complaint(error)}`);
}

/** zod takes what every object inherits, such as `constructor`, for a field that was given. Copying is slow, so it comes second. */
export function check<T>(schema: z.ZodType<T>, value: unknown): z.ZodSafeParseResult<T> {
  const result = schema.safeParse(value);
  return result.success ? result : schema.safeParse(withoutPrototypes(value));
}

function withoutPrototypes(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutPrototypes);
  if (!isMembers(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  const members = Object.entries(value).map(([key, member]) => [key, withoutPrototypes(member)]);
  return Object.setPrototypeOf(Object.fromEntries(members), null);
}

/** The first issue. zod's own messages name the field and the type, never the value. */
export function complaint({ issues }: z.ZodError): string {
  return issues
    .slice(0, 1)
    .map(({ path, message }) => (path.length > 0 ? `${z.core.toDotPath(path)}: ${message}` : message))
    .join();
}
