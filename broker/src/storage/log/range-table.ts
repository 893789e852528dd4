import { firstWhere } from "../../../../common/src/search.ts";

const FIELDS = 4;
const OFFSET = 0;
const SIZE = 1;
const END_POSITION = 2;
const ARRIVAL = 3;

/** In an index file. segment-index.ts has the layout. */
export const ROW_BYTES = 20;

/** Where one shard's ranges lie in one segment, oldest first. */
export class RangeTable {
  readonly #numbers: number[] = [];

  static decode(bytes: Buffer): RangeTable {
    const table = new RangeTable();
    for (let at = 0; at < bytes.length; at += ROW_BYTES) {
      const [offset, sizeBytes] = [bytes.readUInt32LE(at), bytes.readUInt32LE(at + 4)];
      table.add(offset, sizeBytes, bytes.readUIntLE(at + 8, 6), bytes.readUIntLE(at + 14, 6));
    }
    return table;
  }

  /** Returns where the table ends. */
  encode(target: Buffer, start: number): number {
    let at = start;
    for (let row = 0; row < this.length; row++) {
      at = target.writeUInt32LE(this.offset(row), at);
      at = target.writeUInt32LE(this.sizeBytes(row), at);
      at = target.writeUIntLE(this.endPosition(row), at, 6);
      at = target.writeUIntLE(this.arrivalMs(row), at, 6);
    }
    return at;
  }

  get length(): number {
    return this.#numbers.length / FIELDS;
  }

  get memoryBytes(): number {
    return this.#numbers.length * Float64Array.BYTES_PER_ELEMENT;
  }

  add(offset: number, sizeBytes: number, endPosition: number, arrivalMs: number): void {
    this.#numbers.push(offset, sizeBytes, endPosition, arrivalMs);
  }

  offset(row: number): number {
    return this.#numbers[row * FIELDS + OFFSET] as number;
  }

  sizeBytes(row: number): number {
    return this.#numbers[row * FIELDS + SIZE] as number;
  }

  end(row: number): number {
    return this.offset(row) + this.sizeBytes(row);
  }

  endPosition(row: number): number {
    return this.#numbers[row * FIELDS + END_POSITION] as number;
  }

  arrivalMs(row: number): number {
    return this.#numbers[row * FIELDS + ARRIVAL] as number;
  }

  /** The first range with a record at or after both `position` and `sinceMs`, or the length. */
  find(position: number, sinceMs: number): number {
    const isWanted = (row: number): boolean =>
      this.endPosition(row) > position && this.arrivalMs(row) >= sinceMs;
    return firstWhere(0, this.length, isWanted);
  }
}
