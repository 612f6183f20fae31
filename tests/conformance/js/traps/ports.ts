/** A module with a bug. Its types take up lines that the bundle does not have. */

interface Container {
  ports: { containerPort: number }[];
}

export function firstPort(containers: Container[]): number {
  return (containers[0] as Container).ports.length;
}
