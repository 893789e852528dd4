import { getOrInsert } from "../../../common/src/maps.ts";
import type { PendingRecord } from "../records/pending-record.ts";
import type { Shard } from "../shards/shard.ts";
import { Fifo } from "../support/fifo.ts";

interface Queue {
  readonly shard: Shard;
  readonly records: Fifo<PendingRecord>;
}

const emptyQueue = (shard: Shard): Queue => ({ shard, records: new Fifo() });

/** A queue of records for each shard. The shards take turns. */
export class ShardQueues {
  readonly #queues = new WeakMap<Shard, Queue>();
  /** Those that are not empty. */
  readonly #turns = new Fifo<Queue>();

  get isEmpty(): boolean {
    return this.#turns.length === 0;
  }

  add(shard: Shard, record: PendingRecord): void {
    const queue = getOrInsert(this.#queues, shard, emptyQueue);
    if (queue.records.length === 0) this.#turns.push(queue);
    queue.records.push(record);
  }

  /** Gives each shard one turn to lose records, until `visit` says to stop. Says whether it did. */
  visitUntil(visit: (shard: Shard, records: Fifo<PendingRecord>) => boolean): boolean {
    for (let turns = this.#turns.length; turns > 0; turns--) {
      const queue = this.#turns.peek() as Queue;
      const before = queue.records.length;
      const stops = visit(queue.shard, queue.records);
      // A shard that came too late to give anything keeps its turn.
      if (stops && queue.records.length === before) return true;
      this.#turns.shift();
      if (queue.records.length > 0) this.#turns.push(queue);
      if (stops) return true;
    }
    return false;
  }

  extract(
    testFor: (shard: Shard) => ((record: PendingRecord) => boolean) | undefined,
  ): [Shard, PendingRecord][] {
    const extracted: [Shard, PendingRecord][] = [];
    this.visitUntil((shard, records) => {
      const matches = testFor(shard);
      if (matches) for (const record of records.extract(matches)) extracted.push([shard, record]);
      return false;
    });
    return extracted;
  }
}
