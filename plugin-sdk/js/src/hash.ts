import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { isMembers, toJson } from "./json.ts";

/**
 * Sixteen hexadecimal digits that change when the value does, and never otherwise: not with the order of an
 * object's keys, nor with the version or the language of the SDK.
 *
 * Do not store the hash of a secret where its value may not be read: guesses can be tested against it.
 */
export function hash(value: unknown): string {
  const text = canonical(JSON.parse(toJson(value)));
  return bytesToHex(sha256(new TextEncoder().encode(text)).subarray(0, 8));
}

/** Written by hand, since an object lists keys such as "9" and "10" in numeric order whatever is done to it. */
function canonical(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join(",")}]`;
  if (isMembers(value)) {
    const keys = Object.keys(value).sort(byCodePoint);
    return `{${keys.map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`).join(",")}}`;
  }
  // Rust turns to an exponent one place sooner than JavaScript.
  if (typeof value === "number" && value !== 0 && Math.abs(value) < 1e-5) return value.toExponential();
  return JSON.stringify(value);
}

/** The order of UTF-8, which differs from that of JavaScript's strings beyond U+FFFF. */
function byCodePoint(a: string, b: string): number {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}

/**
 * `name`, if it is at most `max` lower-case letters, digits and inner hyphens. Otherwise as much of it as fits,
 * followed by a hash that keeps different names apart.
 *
 * 63 suits every kind but CronJobs and StatefulSets, which need 52.
 */
export function fitName(name: string, max = 63): string {
  const cleaned = name
    .replace(/[^A-Za-z0-9]/gu, "-")
    .replace(/^-+|-+$/g, "")
    .toLowerCase();
  if (cleaned === name && name !== "" && name.length <= max) return name;
  const suffix = hash(name).slice(0, Math.min(max, 10));
  const stem = cleaned.slice(0, Math.max(0, max - suffix.length - 1)).replace(/-+$/, "");
  return stem ? `${stem}-${suffix}` : suffix;
}
