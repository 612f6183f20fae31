import type { Host } from "./host.ts";
import type { Members } from "./json.ts";
import type { Stop } from "./stop.ts";

export interface Registered {
  readonly manifest: Members & { name: string };
  reconcile(host: Host): Stop | undefined;
  finalize(host: Host): Stop | undefined;
}

/** What the plugin's modules registered as they were loaded. */
export const registry = { crds: [] as object[], controllers: [] as Registered[] };

/** The manifest, but for the plugin's name and version. */
export function declared(): { crds: object[]; controllers: Members[] } {
  return { crds: registry.crds, controllers: registry.controllers.map(({ manifest }) => manifest) };
}
