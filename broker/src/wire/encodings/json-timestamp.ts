import { SECOND_MS } from "../../../../common/src/time.ts";

const POINT = 0x2e;
const ZERO = 0x30;
const EXPONENT = 0x45;
/** The times with 13 digits, from 2001 to 2286. */
const USUAL_MS = { from: 1e12, to: 1e13 };
const USUAL_DIGITS = 13;

/** The text of one time after another, as Java prints their seconds: `1.789779944662E9`. */
export class JsonTimestamp {
  readonly #bytes = Buffer.alloc(32);
  readonly words = new DataView(this.#bytes.buffer, this.#bytes.byteOffset, this.#bytes.length);
  length = 0;
  #epochMs = Number.NaN;

  /** Good only until the next call. */
  of(epochMs: number): this {
    // Records arrive in batches, so one time is often written many times over.
    if (epochMs === this.#epochMs) return this;
    this.#epochMs = epochMs;
    const isUsual = Number.isInteger(epochMs) && epochMs >= USUAL_MS.from && epochMs < USUAL_MS.to;
    this.length = isUsual
      ? this.#writeUsual(epochMs)
      : this.#bytes.write(javaDouble(epochMs / SECOND_MS), "latin1");
    return this;
  }

  /** Records that were written singly have a time each, and `javaDouble` would be most of their cost. */
  #writeUsual(epochMs: number): number {
    const bytes = this.#bytes;
    let rest = epochMs;
    for (let at = USUAL_DIGITS; at > 1; at--) {
      const tens = Math.floor(rest / 10);
      bytes[at] = ZERO + rest - 10 * tens;
      rest = tens;
    }
    bytes[0] = ZERO + rest;
    bytes[1] = POINT;
    let end = USUAL_DIGITS + 1;
    while (end > 3 && bytes[end - 1] === ZERO) end--;
    bytes[end++] = EXPONENT;
    bytes[end++] = ZERO + 9;
    return end;
  }
}

function javaDouble(value: number): string {
  const [digits = "", exponent] = value.toExponential().split("e");
  return `${digits.includes(".") ? digits : `${digits}.0`}E${Number(exponent)}`;
}
