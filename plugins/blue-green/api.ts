/** The BlueGreen kind. */

import { type Context, z } from "@peapod/sdk";

export const COLOURS = ["blue", "green"] as const;
export type Colour = (typeof COLOURS)[number];

export const spec = z
  .object({
    image: z.string().min(1).describe("The image, with its tag. A new one starts a rollout."),
    // With no Pods a colour would be ready at once, whatever its image.
    replicas: z.int32().min(1).default(1).describe("How many Pods each colour has."),
    port: z.int().min(1).max(65_535).default(8080).describe("The port that the application listens on."),
    env: z.record(z.string(), z.string()).default({}).describe("Environment variables for the application."),
    readinessPath: z
      .string()
      .regex(/^\//)
      .optional()
      .describe("A path that answers once a Pod is ready. Without one, an open port will do."),
    progressDeadlineSeconds: z
      .int32()
      .min(1)
      .default(600)
      .describe("How long a rollout may make no progress before it has failed."),
  })
  .describe("An application whose new version gets traffic only once all of it is ready.");

export const status = z.object({
  active: z.enum(COLOURS).optional().describe("The colour that the Service sends traffic to."),
  image: z.string().optional().describe("The image of that colour."),
});

export const states = {
  RollingOut: ["Serving", "Failed"],
  Serving: ["RollingOut"],
  Failed: ["RollingOut", "Serving"],
} as const;

export type Cx = Context<z.infer<typeof spec>, z.infer<typeof status>, keyof typeof states>;
