import { isMembers, type Members } from "./json.ts";

/** A volume can be mounted twice, so a mount's path comes before its name. */
const IDENTIFYING = ["mountPath", "containerPort", "name"];

/**
 * Lays a user's override over a default, much as `kubectl patch` does, and changes neither.
 *
 * Objects are merged and `null` deletes a member. Lists of containers, variables, volumes, mounts and ports are
 * merged item by item; any other value is replaced. An override that is `null` or `undefined` changes nothing.
 * The result has the type of the default, which the override is trusted to respect.
 */
export function merge<T>(base: T, overrides: unknown): T {
  if (overrides === null || overrides === undefined) return base;
  if (isMembers(base) && isMembers(overrides)) return mergeMembers(base, overrides) as T;
  if (Array.isArray(base) && Array.isArray(overrides) && overrides.length > 0) return mergeItems(base, overrides) as T;
  return overrides as T;
}

function mergeMembers(base: Members, overrides: Members): Members {
  // In a Map, `__proto__` is a key like any other.
  const members = new Map(Object.entries(base));
  for (const [name, value] of Object.entries(overrides)) {
    if (value === null) members.delete(name);
    else if (value !== undefined) members.set(name, merge(members.get(name), value));
  }
  return Object.fromEntries(members);
}

function mergeItems(base: unknown[], overrides: unknown[]): unknown[] {
  if (!base.every(isMembers) || !overrides.every(isMembers)) return overrides;
  const key = IDENTIFYING.find((key) => [...base, ...overrides].every((item) => (item[key] ?? null) !== null));
  if (key === undefined) return overrides;
  const items = [...base];
  for (const item of overrides) {
    const at = items.findIndex((old) => old[key] === item[key]);
    if (at < 0) items.push(item);
    else items[at] = merge(items[at], item) as Members;
  }
  return items;
}
