/**
 * Thrown to end a reconcile that is not done. What it planned so far is applied, and nothing is pruned.
 * Any other error is a crash, which applies nothing.
 */
export abstract class Stop extends Error {
  abstract readonly outcome: "waiting" | "retry" | "stalled";
}

/** Ends the reconcile until something that it read changes. */
export class Waiting extends Stop {
  override readonly name = "Waiting";
  readonly outcome = "waiting";
}

/** Ends the reconcile, to be tried again with backoff. */
export class Retry extends Stop {
  override readonly name = "Retry";
  readonly outcome = "retry";
}

/** Ends the reconcile until someone edits the subject, or something else that it read. */
export class Stalled extends Stop {
  override readonly name = "Stalled";
  readonly outcome = "stalled";
}

export const SYNCHRONOUS = "every call on cx returns at once, so remove `async` and `await`";

/** Runs an author's function, and returns the {@link Stop} that it threw, if any. */
export function attempt(work: () => unknown): Stop | undefined {
  let result: unknown;
  try {
    result = work();
  } catch (error) {
    if (error instanceof Stop) return error;
    throw error;
  }
  // Taking either of these for "done" would prune the children that were not planned yet.
  if (result instanceof Promise) {
    result.catch(() => {});
    throw new TypeError(`a reconcile function or a step returned a promise: ${SYNCHRONOUS}`);
  }
  if (result instanceof Error) {
    result.message = `this error was returned, but must be thrown: ${result.message}`;
    throw result;
  }
  return undefined;
}
