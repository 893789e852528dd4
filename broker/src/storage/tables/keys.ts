import { crc32 } from "node:zlib";
import { type Scalar, significantDigits } from "./item.ts";

/**
 * Bytes that sort as DynamoDB sorts the values that they encode. They are held one to a character,
 * so that keys can be joined, compared and put in a Set.
 */
export type Key = string;

/** From `start`, up to and excluding `end`. */
export interface KeyRange {
  readonly start: Key;
  readonly end: Key;
}

const byte = String.fromCharCode;

/** Sorts before anything else that can follow the same bytes, so "a" comes before "ab". */
const END_OF_BYTES = "\x00\x01";
const ESCAPED_ZERO = "\x00\xff";
const [NEGATIVE, ZERO, POSITIVE] = ["\x01", "\x02", "\x03"];
/** Exponents run from -130 to 125, which is one byte exactly. */
const EXPONENT_BIAS = 130;
const HASH_COUNT = 2 ** 32;
/** No encoded key begins with as many of these. */
const AFTER_ALL = "\xff".repeat(4_096);

/** No value's encoding is the start of another's, so those of several values can be joined. */
export function encodeValue(value: Scalar): Key {
  return "N" in value ? encodeNumber(value.N) : encodePrefix(value) + END_OF_BYTES;
}

/** What the encodings of all values that begin with this one start with. */
export function encodePrefix(value: Exclude<Scalar, { N: string }>): Key {
  return ("S" in value ? utf8Of(value.S) : atob(value.B)).replaceAll("\x00", ESCAPED_ZERO);
}

function utf8Of(text: string): string {
  const isAscii = Buffer.byteLength(text) === text.length;
  return isAscii ? text : Buffer.from(text).toString("latin1");
}

function encodeNumber(number: string): Key {
  const { digits, exponent } = significantDigits(number);
  if (digits === "") return ZERO;
  if (!number.startsWith("-")) return `${POSITIVE}${byte(exponent + EXPONENT_BIAS)}${digits}\x00`;
  const complement = digits.replace(/\d/g, (digit) => `${9 - Number(digit)}`);
  return `${NEGATIVE}${byte(0xff - exponent - EXPONENT_BIAS)}${complement}\xff`;
}

/** Starts with a hash, so a scan has no useful order, as on AWS, and splits into even segments. */
export function encodePartition(values: readonly Scalar[]): Key {
  const encoded = values.map(encodeValue).join("");
  return encodeHash(crc32(encoded)) + encoded;
}

function encodeHash(hash: number): Key {
  return byte(hash >>> 24, (hash >>> 16) & 0xff, (hash >>> 8) & 0xff, hash & 0xff);
}

export function segmentRange(segment: number, segmentCount: number): KeyRange {
  const boundary = (index: number): Key =>
    index === segmentCount
      ? AFTER_ALL
      : encodeHash(Math.floor((HASH_COUNT * index) / segmentCount));
  return { start: boundary(segment), end: boundary(segment + 1) };
}

export const EVERY_KEY: KeyRange = { start: "", end: AFTER_ALL };

/** The first key that is greater than every key that starts with `prefix`. */
export function afterPrefix(prefix: Key): Key {
  let last = prefix.length - 1;
  while (prefix[last] === "\xff") last -= 1;
  return prefix.slice(0, last) + byte(prefix.charCodeAt(last) + 1);
}

export function prefixRange(prefix: Key): KeyRange {
  return { start: prefix, end: afterPrefix(prefix) };
}

export function isInRange(key: Key, { start, end }: KeyRange): boolean {
  return start <= key && key < end;
}
