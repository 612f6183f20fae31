/**
 * Writes an author's edits of a parsed value into the JSON that it came from.
 * Writing the whole value would drop the fields that its schema does not know, and add its defaults.
 */

import { isMembers, type Members, own, toJson } from "./json.ts";

/** A parsed value as it was before any edit. */
export interface Original {
  readonly value: unknown;
  /** `undefined` if the value came from a default. */
  readonly stored: unknown;
  readonly name: string | undefined;
  /** The JSON with whatever differs in `now`. If nothing does, it is `stored` itself. */
  edited(now: unknown): unknown;
}

export function original(value: unknown, stored: unknown): Original {
  return { value, stored, name: nameOf(value), edited: editor(value, stored) };
}

function editor(value: unknown, stored: unknown): Original["edited"] {
  if (isPlain(value)) {
    const members = isMembers(stored) ? stored : undefined;
    const before = new Map(entriesOf(value).map(([key, member]) => [key, original(member, own(members, key))]));
    return (now) => (isPlain(now) ? (editedMembers(before, now, members) ?? stored) : now);
  }
  if (Array.isArray(value) && Array.isArray(stored) && value.length === stored.length) {
    const before = value.map((item, at) => original(item, stored[at]));
    return (now) => (Array.isArray(now) ? (editedItems(before, now) ?? stored) : now);
  }
  const text = toJson(value);
  return (now) => (toJson(now) === text ? stored : now);
}

function editedMembers(before: Map<string, Original>, now: Members, stored: Members = {}): Members | undefined {
  const after = new Map(entriesOf(now));
  const changed = [...after].flatMap(([key, member]) => {
    const old = before.get(key);
    const written = old ? old.edited(member) : member;
    return old && written === old.stored ? [] : [[key, written]];
  });
  const removed = [...before.keys()].filter((key) => !after.has(key));
  if (changed.length === 0 && removed.length === 0) return undefined;
  return Object.fromEntries([...Object.entries(stored).filter(([key]) => !removed.includes(key)), ...changed]);
}

/** An item is followed wherever it moves. A copy takes the place of the one with its name, or else its index. */
function editedItems(before: Original[], now: unknown[]): unknown[] | undefined {
  const kept = new Map(before.map((old) => [old.value, old]));
  const present = new Set(now);
  const gone = new Map(before.flatMap((old, at) => (present.has(old.value) ? [] : [[old.name ?? at, old] as const])));
  const items = now.map((item, at) => {
    if (kept.has(item)) return kept.get(item)?.edited(item);
    const key = nameOf(item) ?? at;
    const old = gone.get(key);
    gone.delete(key);
    return old ? old.edited(item) : item;
  });
  return items.length === before.length && before.every((old, at) => old.stored === items[at]) ? undefined : items;
}

/** A `Date`, say, is one value rather than its members. */
function isPlain(value: unknown): value is Members {
  return isMembers(value) && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

function entriesOf(members: Members): [string, unknown][] {
  return Object.entries(members).filter(([, member]) => member !== undefined);
}

function nameOf(value: unknown): string | undefined {
  return isMembers(value) && typeof value.name === "string" ? value.name : undefined;
}
