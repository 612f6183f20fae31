/**
 * Gives QuickJS the globals that authors and libraries take for granted. It is loaded before the plugin.
 *
 * The top level of every module runs at build time, with no host, and each call starts from a snapshot of the result.
 */

import { TextDecoder, TextEncoder } from "@exodus/bytes/encoding-lite.js";
import URL from "core-js-pure/stable/url/index.js";
import URLSearchParams from "core-js-pure/stable/url-search-params/index.js";
import { z } from "zod";
import type { Host } from "../host.ts";
import { consoleOver } from "./console.ts";
import { cryptoOver, mathRandomOver } from "./random.ts";

let host: Host | undefined;

/** Marks the start of a call. */
export function connect(imports: Host): void {
  host = imports;
}

function random(count: number): Uint8Array {
  if (host) return host.random(count);
  throw new Error("random bytes at the top level would be built into the plugin: ask for them in a reconcile function");
}

Object.assign(globalThis, {
  TextDecoder,
  TextEncoder,
  URL,
  URLSearchParams,
  console: consoleOver((level, message) => host?.log(level, message)),
  crypto: cryptoOver(random),
});

// The generator's state is in the snapshot, so every call would draw the same numbers.
const [atBuildTime, inCall] = [Math.random, mathRandomOver(random)];
Math.random = () => (host ? inCall() : atBuildTime());

// QuickJS quotes the text that it cannot parse, which may come from a Secret.
const parseJson = JSON.parse;
JSON.parse = (text, reviver) => {
  try {
    return parseJson(text, reviver);
  } catch (error) {
    if (error instanceof SyntaxError) error.message = error.message.replace(/: '.*'/s, " in JSON");
    throw error;
  }
};

// A library's frames must not crowd the author's out of a stack.
Error.stackTraceLimit = 50;

// Code that zod compiled in one call would be gone by the next.
z.config({ jitless: true });
