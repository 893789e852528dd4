import { ByteView } from "../../../common/src/byte-view.ts";
import { giveBack } from "../../../common/src/fast/buffer-pool.ts";

/** The start and the end of an item that is missing. Its size is 0. */
export const ABSENT = -1;

/** Byte strings that lie in one buffer, so that a batch of them needs no object for each. */
export class ByteList {
  readonly source: ByteView;
  /** Each item's start, then its end. */
  readonly #bounds: readonly number[];
  readonly #isPooled: boolean;

  /** `pooled` says that the buffer is from `takeBuffer`, and holds nothing else. */
  constructor(source: ByteView, bounds: readonly number[], memory?: "pooled") {
    this.#isPooled = memory === "pooled";
    this.source = source;
    this.#bounds = bounds;
  }

  /** A list of one item. Text is taken as UTF-8. */
  static single(item: Buffer | string | undefined): ByteList {
    if (item === undefined) return ONE_ABSENT;
    const bytes = typeof item === "string" ? Buffer.from(item) : item;
    return new ByteList(new ByteView(bytes), [0, bytes.length]);
  }

  /** Text is taken as UTF-8. */
  static of(items: readonly (Buffer | string | undefined)[]): ByteList {
    const buffers: Buffer[] = [];
    const bounds: number[] = [];
    let at = 0;
    for (const item of items) {
      const bytes = typeof item === "string" ? Buffer.from(item) : item;
      if (bytes === undefined) bounds.push(ABSENT, ABSENT);
      else {
        buffers.push(bytes);
        bounds.push(at, at + bytes.length);
        at += bytes.length;
      }
    }
    return new ByteList(new ByteView(Buffer.concat(buffers, at)), bounds);
  }

  get length(): number {
    return this.#bounds.length / 2;
  }

  has(index: number): boolean {
    return this.start(index) !== ABSENT;
  }

  start(index: number): number {
    return this.#bounds[2 * index] as number;
  }

  end(index: number): number {
    return this.#bounds[2 * index + 1] as number;
  }

  sizeOf(index: number): number {
    return this.end(index) - this.start(index);
  }

  text(index: number): string | undefined {
    if (!this.has(index)) return undefined;
    return this.source.bytes.toString("utf8", this.start(index), this.end(index));
  }

  /** After this, only the items' sizes may be used. */
  release(): void {
    if (this.#isPooled) giveBack(this.source.bytes);
  }

  /** Returns where the copy ends. */
  copy(index: number, target: ByteView, at: number): number {
    this.source.copy(target, at, this.start(index), this.end(index));
    return at + this.sizeOf(index);
  }
}

const ONE_ABSENT = ByteList.of([undefined]);
