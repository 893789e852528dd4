import { getOrInsert } from "../../../../common/src/maps.ts";
import type { LogKey } from "./range-header.ts";

/** Something for each shard's log. */
export class LogMap<Value> {
  readonly #byStream = new Map<number, Map<number, Value>>();
  #size = 0;

  get size(): number {
    return this.#size;
  }

  get({ stream, shard }: LogKey): Value | undefined {
    return this.#byStream.get(stream)?.get(shard);
  }

  set({ stream, shard }: LogKey, value: Value): void {
    const byShard = getOrInsert(this.#byStream, stream, () => new Map<number, Value>());
    if (!byShard.has(shard)) this.#size += 1;
    byShard.set(shard, value);
  }

  delete({ stream, shard }: LogKey): void {
    const byShard = this.#byStream.get(stream);
    if (byShard?.delete(shard)) this.#size -= 1;
    if (byShard?.size === 0) this.#byStream.delete(stream);
  }
}
