import { serializationError } from "../../kernel/errors.ts";
import { type Output, type OutputWriter, writeValue } from "../schema/output.ts";
import type { BulkMember, WireTypes } from "../schema/schema.ts";
import type { ByteWriter } from "./byte-writer.ts";

/** Bounds what parsing a body can allocate. */
export const MAX_BODY_ITEMS = 200_000;

export interface Codec extends WireTypes {
  readonly contentType: string;
  /** Throws if the body is malformed. */
  decode(body: Buffer, bulk?: BulkMember): unknown;
  /** A string holds one byte in each character. */
  encode(output: Output): string | Buffer;
}

export function encoderWith(writer: ByteWriter & OutputWriter): Codec["encode"] {
  return (output) => {
    writer.begin();
    writeValue(writer, output);
    return writer.finish();
  };
}

/** What JSON and CBOR both have types of their own for. */
export const NATIVE_TYPES: Pick<WireTypes, "boolean" | "number" | "list"> = {
  boolean: (value) => (typeof value === "boolean" ? value : undefined),
  number: (value) => (typeof value === "number" ? value : undefined),
  list: (value) => (Array.isArray(value) ? value : undefined),
};

export function tooManyItems(limit = MAX_BODY_ITEMS): Error {
  return serializationError(`The request body has more than ${limit} items.`);
}
