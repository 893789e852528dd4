import { SECOND_MS } from "../../../../common/src/time.ts";
import { serializationError } from "../../kernel/errors.ts";
import { type Codec, encoderWith, MAX_BODY_ITEMS, NATIVE_TYPES, tooManyItems } from "./codec.ts";
import { decodeAroundBulk } from "./json-bulk.ts";
import { BACKSLASH, COMMA, OPEN_BRACE, OPEN_BRACKET, QUOTE } from "./json-marks.ts";
import { JsonWriter } from "./json-writer.ts";

const MAX_QUOTED_LENGTH = 256;

const encode = encoderWith(new JsonWriter());

export const json11 = jsonCodec("1.1");

/** The two versions differ only in name. */
export function jsonCodec(version: "1.0" | "1.1", maxItems = MAX_BODY_ITEMS): Codec {
  const parse = (body: Buffer): unknown => {
    if (body.length > maxItems && countItems(body) > maxItems) throw tooManyItems(maxItems);
    // This takes off a byte-order mark too.
    return JSON.parse(body.toString().trimStart());
  };
  return {
    ...NATIVE_TYPES,
    contentType: `application/x-amz-json-${version}`,
    decode: (body, bulk) => (bulk && decodeAroundBulk(body, bulk, parse)) ?? parse(body),
    encode,
    blob,
    timestampMs: (value) => (typeof value === "number" ? value * SECOND_MS : undefined),
  };
}

/** Every item follows one of three marks. Those inside strings do not count. */
function countItems(body: Buffer): number {
  let count = 0;
  let isInString = false;
  for (let at = 0; at < body.length; at++) {
    const byte = body[at];
    const isMark = byte === COMMA || byte === OPEN_BRACKET || byte === OPEN_BRACE;
    if (byte === BACKSLASH) at += 1;
    else if (byte === QUOTE) isInString = !isInString;
    else if (isMark && !isInString) count += 1;
  }
  return count;
}

function blob(value: unknown): Buffer | undefined {
  if (typeof value !== "string") return value instanceof Buffer ? value : undefined;
  const bytes = Buffer.from(value, "base64");
  // Node skips what it cannot decode, so the way to tell is to encode the result again.
  if (bytes.toString("base64") !== value) throw notBase64(value);
  return bytes;
}

function notBase64(text: string): Error {
  const stray = /[^A-Za-z0-9+/]/u.exec(text.replace(/==?$/, ""));
  const reason =
    text.length % 4 !== 0
      ? `Base64 encoded length is expected a multiple of 4 bytes but found: ${text.length}`
      : stray
        ? `Invalid Base64 character: '${stray[0]}'`
        : "Invalid last non-pad Base64 character dectected";
  const quoted = text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}...` : text;
  return serializationError(`'${quoted}' can not be converted to a Blob: ${reason}`);
}
