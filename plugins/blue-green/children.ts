/** The objects that make up an application. */

import { DEPLOYMENT, fitName, hash, type KubernetesObject, type Manifest, SERVICE } from "@peapod/sdk";
import { COLOURS, type Colour, type Cx } from "./api.ts";

const COLOUR = "examples.peapod.dev/colour";
/** On a Deployment: the hash of its container, which the server's defaults would hide from a comparison. */
const VERSION = "examples.peapod.dev/version";

export function deploymentName(cx: Cx, colour: Colour): string {
  return fitName(`${cx.name}-${colour}`);
}

/** A Service's name must start with a letter. The colon brings a hash, which sets `1` apart from `app-1`. */
export function serviceName(cx: Cx): string {
  return fitName(/^[a-z]/.test(cx.name) ? cx.name : `app:${cx.name}`);
}

/** Whether a Deployment runs what the spec asks for, in whatever number. */
export function isCurrent(cx: Cx, deployment: KubernetesObject | undefined): boolean {
  return deployment?.metadata.annotations?.[VERSION] === hash(container(cx));
}

export function colourOf(service: KubernetesObject | undefined): Colour | undefined {
  return COLOURS.find((colour) => colour === service?.spec?.selector?.[COLOUR]);
}

export function imageOf(deployment: KubernetesObject | undefined): string | undefined {
  return deployment?.spec.template.spec.containers.find(({ name }: { name: string }) => name === "app")?.image;
}

function labels(cx: Cx, colour?: Colour) {
  return { "app.kubernetes.io/name": "blue-green", "app.kubernetes.io/instance": fitName(cx.name), [COLOUR]: colour };
}

function container({ spec }: Cx) {
  const env = Object.keys(spec.env)
    .sort()
    .map((name) => ({ name, value: spec.env[name] }));
  return {
    name: "app",
    image: spec.image,
    env: env.length > 0 ? env : undefined,
    ports: [{ name: "http", containerPort: spec.port }],
    readinessProbe: spec.readinessPath
      ? { httpGet: { port: "http", path: spec.readinessPath } }
      : { tcpSocket: { port: "http" } },
  };
}

export function deployment(cx: Cx, colour: Colour): Manifest {
  const [app, own] = [container(cx), labels(cx, colour)];
  return {
    ...DEPLOYMENT,
    metadata: { name: deploymentName(cx, colour), labels: own, annotations: { [VERSION]: hash(app) } },
    spec: {
      replicas: cx.spec.replicas,
      progressDeadlineSeconds: cx.spec.progressDeadlineSeconds,
      selector: { matchLabels: own },
      template: { metadata: { labels: own }, spec: { containers: [app] } },
    },
  };
}

/** Its target port is a name, so that each colour can listen on a port of its own. */
export function service(cx: Cx, colour: Colour): Manifest {
  return {
    ...SERVICE,
    metadata: { name: serviceName(cx), labels: labels(cx) },
    spec: { selector: labels(cx, colour), ports: [{ name: "http", port: 80, targetPort: "http" }] },
  };
}
