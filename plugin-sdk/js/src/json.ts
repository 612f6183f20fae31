export type Members = Record<string, unknown>;

export function isMembers(value: unknown): value is Members {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A member whose key may come from a user, and so may be `constructor`. */
export function own<T>(members: Readonly<Record<string, T>> | undefined, key: string): T | undefined {
  return members && Object.hasOwn(members, key) ? members[key] : undefined;
}

/** Like `JSON.stringify`, but refuses what that would silently turn into `{}`, `null` or nothing. */
export function toJson(value: unknown): string {
  return JSON.stringify(value ?? null, (key, member) => {
    const fault = unwritable(member);
    if (fault) throw new TypeError(`cannot write ${key ? `the field "${key}"` : "a value"} as JSON: it is ${fault}`);
    return member;
  });
}

function unwritable(value: unknown): string | undefined {
  switch (typeof value) {
    case "number":
      return Number.isFinite(value) ? undefined : `${value}; check the arithmetic behind it`;
    case "bigint":
      return "a BigInt; convert it with Number() or String()";
    case "function":
      return "a function; call it";
    case "object":
      if (value instanceof Map) return "a Map; convert it with Object.fromEntries()";
      if (value instanceof Set) return "a Set; convert it with Array.from()";
      return value instanceof Promise ? "a promise; remove `async` from the function that made it" : undefined;
    default:
      return undefined;
  }
}
