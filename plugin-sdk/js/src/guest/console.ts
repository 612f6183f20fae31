import type { Level } from "../host.ts";

/** A `console` whose lines go to the host's log. It knows no `%s`. */
export function consoleOver(write: (level: Level, message: string) => void) {
  const at =
    (level: Level) =>
    (...values: unknown[]) =>
      write(level, values.map(show).join(" "));
  return {
    debug: at("debug"),
    trace: at("debug"),
    log: at("info"),
    info: at("info"),
    warn: at("warn"),
    error: at("error"),
  };
}

function show(value: unknown): string {
  if (typeof value !== "object" || value instanceof Error) return String(value);
  try {
    return JSON.stringify(value, (_, member) => {
      if (member instanceof Map || member instanceof Set) return [...member];
      return typeof member === "bigint" ? String(member) : member;
    });
  } catch {
    // It contains itself, which is no reason to fail the call.
    return Object.prototype.toString.call(value);
  }
}
