/** The imports of `plugin.wit`, as the QuickJS backend presents them. A u64 is a BigInt, and `none` is null. */

declare module "peapod:plugin/observe@0.1.0" {
  type Kind = import("../kinds.ts").Kind;
  const observe: {
    subject(): string;
    children(kind: Kind): string[];
    get(target: import("../host.ts").Reference): string | null;
    select(kind: Kind, namespace: string | undefined, labels: string): string[];
    served(kind: Kind): boolean;
    settings(): string;
    now(): bigint;
    random(count: number): Uint8Array;
  };
  export default observe;
}

declare module "peapod:plugin/plan@0.1.0" {
  type Alike = "ensure" | "keep" | "amend" | "remove" | "setStatus" | "setCondition" | "enter" | "event";
  const plan: Pick<import("../host.ts").Host, Alike> & { wakeAfter(milliseconds: bigint): void };
  export default plan;
}

declare module "peapod:plugin/http@0.1.0" {
  /** A failure is thrown, as the `payload` of an error. */
  const http: {
    send(request: import("../host.ts").WireRequest): { status: number; headers: [string, string][]; body: Uint8Array };
  };
  export default http;
}

declare module "peapod:plugin/journal@0.1.0" {
  const journal: { get(key: string): string | null; put(key: string, value: string | undefined): void };
  export default journal;
}

declare module "peapod:plugin/log@0.1.0" {
  const log: { write(level: import("../host.ts").Level, message: string): void };
  export default log;
}

declare module "core-js-pure/stable/url/index.js" {
  export default URL;
}

declare module "core-js-pure/stable/url-search-params/index.js" {
  export default URLSearchParams;
}
