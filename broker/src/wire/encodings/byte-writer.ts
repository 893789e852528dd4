import { ByteView } from "../../../../common/src/byte-view.ts";
import { giveBack, takeBuffer } from "../../../../common/src/fast/buffer-pool.ts";
import { BATCH_TEXT_BYTES } from "../../../../common/src/fast/encode-base64-batch.ts";
import { KIB } from "../../../../common/src/limits.ts";
import type { PlainText } from "../schema/plain-text.ts";

/** A body up to this size is sent as a string, which goes out in one piece with its headers. */
const SMALL_BYTES = 16 * KIB;
/** Where the body starts in its buffer. */
const START = BATCH_TEXT_BYTES;

/** Builds one body at a time. A large one is from the pool, and can go back once it is sent. */
export class ByteWriter {
  protected bytes!: Buffer;
  protected view!: DataView;
  /** From the start of the buffer. */
  protected length = START;
  readonly #smallMemory = new ByteView(Buffer.allocUnsafeSlow(START + SMALL_BYTES));

  constructor() {
    this.#use(this.#smallMemory);
  }

  begin(): void {
    this.length = START;
  }

  /** A string holds one byte in each character. */
  finish(): string | Buffer {
    const { bytes, length } = this;
    if (bytes === this.#smallMemory.bytes) return bytes.toString("latin1", START, length);
    this.#use(this.#smallMemory);
    return bytes.subarray(START, length);
  }

  expect(sizeBytes: number): void {
    this.room(sizeBytes);
  }

  /** Returns the buffer, with room for this many more bytes. */
  protected room(count: number): Buffer {
    if (this.length + count > this.bytes.length) this.#grow(this.length + count);
    return this.bytes;
  }

  protected byte(value: number): void {
    this.room(1)[this.length++] = value;
  }

  /** Returns where the text ends. There must be room for eight bytes more than it has. */
  protected copyPlain({ words, length }: Pick<PlainText, "words" | "length">, at: number): number {
    const { view } = this;
    for (let from = 0; from < length; from += 8) {
      view.setFloat64(at + from, words.getFloat64(from, true), true);
    }
    return at + length;
  }

  #grow(neededBytes: number): void {
    const { bytes } = this;
    this.#use(new ByteView(takeBuffer(Math.ceil(1.5 * neededBytes))));
    bytes.copy(this.bytes, 0, 0, this.length);
    giveBack(bytes);
  }

  #use(target: ByteView): void {
    this.bytes = target.bytes;
    this.view = target.view;
  }
}
