import {
  copyFromBatch,
  encodeBase64Batch,
} from "../../../../common/src/fast/encode-base64-batch.ts";
import type { OutputWriter } from "../schema/output.ts";
import type { PlainText } from "../schema/plain-text.ts";
import { ByteWriter } from "./byte-writer.ts";
import {
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  needsEscape,
  OPEN_BRACE,
  OPEN_BRACKET,
  QUOTE,
  TILDE,
} from "./json-marks.ts";
import { JsonTimestamp } from "./json-timestamp.ts";

/** Enough for the marks around a value, and for the overrun of `copyPlain`. */
const SLACK = 16;

/** Every value is followed by a comma, and whatever closes it writes over the last one. */
export class JsonWriter extends ByteWriter implements OutputWriter {
  readonly #timestamp = new JsonTimestamp();
  /** Where the prepared blobs start in their source. */
  #batchStart = 0;

  override finish(): string | Buffer {
    this.length -= 1;
    return super.finish();
  }

  openStructure(): void {
    this.byte(OPEN_BRACE);
  }

  closeStructure(): void {
    this.#close(CLOSE_BRACE);
  }

  openList(): void {
    this.byte(OPEN_BRACKET);
  }

  closeList(): void {
    this.#close(CLOSE_BRACKET);
  }

  member(name: PlainText): void {
    this.#endQuoted(this.copyPlain(name, this.#beginQuoted(name.length)), COLON);
  }

  key(name: string): void {
    this.text(name);
    this.bytes[this.length - 1] = COLON;
  }

  /** Most text is short and needs no escapes, and copying that costs less than a call into Node. */
  text(value: string): void {
    let at = this.#beginQuoted(value.length);
    const { bytes } = this;
    for (let index = 0; index < value.length; index++) {
      const code = value.charCodeAt(index);
      if (code > TILDE || needsEscape(code)) {
        this.json(JSON.stringify(value));
        return;
      }
      bytes[at++] = code;
    }
    this.#endQuoted(at, COMMA);
  }

  utf8(source: Buffer, start: number, end: number): void {
    let at = this.#beginQuoted(end - start);
    const { bytes } = this;
    for (let index = start; index < end; index++) {
      const byte = source[index] as number;
      if (needsEscape(byte)) {
        this.text(source.toString("utf8", start, end));
        return;
      }
      bytes[at++] = byte;
    }
    this.#endQuoted(at, COMMA);
  }

  plainText(value: PlainText): void {
    this.#endQuoted(this.copyPlain(value, this.#beginQuoted(value.length)), COMMA);
  }

  blob(source: Buffer, start: number, end: number): void {
    const base64 = source.toString("base64", start, end);
    const at = this.#beginQuoted(base64.length);
    this.#endQuoted(at + this.bytes.write(base64, at, "latin1"), COMMA);
  }

  prepareBlobs(source: Buffer, start: number, end: number): boolean {
    this.#batchStart = start;
    return encodeBase64Batch(this.bytes, source, start, end);
  }

  preparedBlob(start: number, end: number): void {
    const at = this.#beginQuoted(2 * (end - start));
    this.#endQuoted(copyFromBatch(this.bytes, at, start - this.#batchStart, end - start), COMMA);
  }

  /** AWS spells what JSON has no number for, as in "NaN". */
  number(value: number): void {
    if (Number.isFinite(value)) this.json(String(value));
    else this.text(String(value));
  }

  float(value: number): void {
    this.number(value);
  }

  null(): void {
    this.json("null");
  }

  boolean(value: boolean): void {
    this.json(String(value));
  }

  timestamp(epochMs: number): void {
    const text = this.#timestamp.of(epochMs);
    this.room(text.length + SLACK);
    this.length = this.copyPlain(text, this.length);
    this.byte(COMMA);
  }

  json(json: string): void {
    this.length += this.room(json.length * 3).write(json, this.length);
    this.byte(COMMA);
  }

  /** Returns where the text goes. */
  #beginQuoted(length: number): number {
    this.room(length + SLACK)[this.length] = QUOTE;
    return this.length + 1;
  }

  #endQuoted(at: number, follower: number): void {
    const { bytes } = this;
    bytes[at] = QUOTE;
    bytes[at + 1] = follower;
    this.length = at + 2;
  }

  #close(mark: number): void {
    const bytes = this.room(2);
    if (bytes[this.length - 1] === COMMA) this.length -= 1;
    bytes[this.length++] = mark;
    bytes[this.length++] = COMMA;
  }
}
