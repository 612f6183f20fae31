import { bytesToHex } from "@noble/hashes/utils.js";

type Source = (count: number) => Uint8Array;

/** The part of Web Crypto that is synchronous. */
export function cryptoOver(random: Source) {
  return {
    getRandomValues<T extends ArrayBufferView>(array: T): T {
      new Uint8Array(array.buffer, array.byteOffset, array.byteLength).set(random(array.byteLength));
      return array;
    },
    randomUUID(): string {
      const hex = bytesToHex(random(16));
      const variant = "89ab"[Number.parseInt(hex.charAt(16), 16) % 4];
      return hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})/, `$1-$2-4$3-${variant}$4-`);
    },
  };
}

/** A `Math.random` that fetches its bytes in batches, and none until it is used. */
export function mathRandomOver(random: Source): () => number {
  let pool = new DataView<ArrayBufferLike>(new ArrayBuffer(0));
  let used = 0;
  return () => {
    if (used === pool.byteLength) [pool, used] = [new DataView(random(256).slice().buffer), 0];
    used += 8;
    return ((pool.getUint32(used - 8) >>> 11) * 2 ** 32 + pool.getUint32(used - 4)) / 2 ** 53;
  };
}
