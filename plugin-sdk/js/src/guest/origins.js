/** Finds the author's own line in a stack of the bundle. The builder uses it too, so it is plain JavaScript. */

export const BUNDLE_FILE = "bundle.js";

/**
 * For each line of the bundle with the author's code: the columns at which a `file:line` of theirs starts, or with an
 * empty place, someone else's code.
 * @typedef {Record<number, [column: number, place: string][]>} Origins
 */

/**
 * The `file:line` of the innermost frame that is the author's.
 * @param {string} stack
 * @param {Origins} origins
 */
export function placeIn(stack, origins) {
  for (const [, line, column] of stack.matchAll(/bundle\.js:(\d+):(\d+)/g)) {
    const place = origins[Number(line)]?.findLast(([start]) => start < Number(column))?.[1];
    if (place) return place;
  }
  return undefined;
}
