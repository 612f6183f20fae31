import { z } from "zod";
import { Stalled } from "./stop.ts";

/** Checks a value against a schema. One that does not fit stalls with "cannot use `what`" and the field's path. */
export function parse<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new Stalled(`cannot use ${what}: ${complaint(result.error)}`);
}

/** The first issue. zod's own messages name the field and the type, never the value. */
export function complaint({ issues }: z.ZodError): string {
  return issues
    .slice(0, 1)
    .map(({ path, message }) => (path.length > 0 ? `${z.core.toDotPath(path)}: ${message}` : message))
    .join();
}
