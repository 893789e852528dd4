import { KIB } from "../../../../common/src/limits.ts";
import type { ObservedShard } from "../../../../common/src/observation.ts";
import { ShardReadLimit } from "../../../../common/src/shard-read-limit.ts";
import { ShardWriteLimit } from "../../../../common/src/shard-write-limit.ts";
import { SECOND_MS } from "../../../../common/src/time.ts";
import type { PollerIdentity, Subscriber } from "../../services/kinesis/streams/attachment.ts";
import type { Page } from "../../services/kinesis/streams/records/reads.ts";
import type { Shard } from "../../services/kinesis/streams/shards/shard.ts";
import type { Stream } from "../../services/kinesis/streams/stream.ts";
import { HeavyKeys } from "./heavy-keys.ts";
import { type Place, Pollers } from "./pollers.ts";
import { noCounts } from "./timeline.ts";

/** How many keys are counted in all, and the least that a shard of a large stream gets. */
const KEYS = { inAll: 65_536, perShard: 32 };
/** So that a poller at just the limit on calls does not seem to be over it. */
const TIMER_JITTER_MS = 200;

export class ShardObserver {
  readonly counts = noCounts();
  readonly volume = { records: 0, bytes: 0 };
  /** They stand in for the shard's own limits on a broker that has none. */
  readonly shadowLimits: { writes: ShardWriteLimit; reads: ShardReadLimit } | undefined;
  readonly #shard: Shard;
  readonly #keys: HeavyKeys;
  /** Of the first record that was written during the observation. */
  readonly #firstPosition: number;
  /** By the poller that is furthest on, even one that only takes a look. */
  #readUpTo: number;
  readonly #pollers = new Pollers();
  readonly #subscribers = new Map<Subscriber, Place>();
  #polls = { calls: 0, firstMs: 0, lastMs: 0 };

  /** Make it before anything that it should see is written. */
  constructor(stream: Stream, shard: Shard) {
    this.#shard = shard;
    this.#firstPosition = this.#readUpTo = shard.log.endPosition;
    const capacity = Math.floor(KEYS.inAll / stream.shards.open.length);
    this.#keys = new HeavyKeys(Math.max(KEYS.perShard, capacity));
    const maxRecordBytes = stream.state.maxRecordKiB * KIB;
    this.shadowLimits = shard.throttle
      ? undefined
      : { writes: new ShardWriteLimit(maxRecordBytes), reads: new ShardReadLimit() };
  }

  /** Two calls are too few to show a pace. */
  get pollsPerSecond(): number {
    const { calls, firstMs, lastMs } = this.#polls;
    const spanMs = Math.max(SECOND_MS, lastMs - firstMs + TIMER_JITTER_MS);
    return calls > 2 ? ((calls - 1) * SECOND_MS) / spanMs : 0;
  }

  /** Its own readers, and those of a parent that have not come on to it, which are at its start. */
  placesAfter(parents: readonly (readonly Place[])[]): Place[] {
    const places = [...this.#pollers.places, ...this.#subscribers.values()];
    for (const inParent of parents) {
      const unmatched = places.map(({ name }) => name);
      for (const { name } of inParent) {
        if (unmatched.includes(name)) unmatched.splice(unmatched.indexOf(name), 1);
        else places.push({ name, position: 0 });
      }
    }
    return places;
  }

  /** The oldest new record that one of these readers has not had, or else that nobody has. */
  oldestUnread(places: readonly Place[]): { reader?: string; arrivalMs: number } | undefined {
    const [last] = places.toSorted((a, b) => a.position - b.position);
    const { log } = this.#shard;
    const position = Math.max(last?.position ?? this.#readUpTo, this.#firstPosition);
    const arrivalMs = log.firstArrivalMs(0, position);
    return arrivalMs === undefined ? undefined : { reader: last?.name, arrivalMs };
  }

  addRecord(key: string | undefined, sizeBytes: number): void {
    this.volume.records++;
    this.volume.bytes += sizeBytes;
    if (key !== undefined) this.#keys.add(key, sizeBytes);
  }

  addPoll(nowMs: number): void {
    const { calls, firstMs } = this.#polls;
    this.#polls = { calls: calls + 1, firstMs: calls === 0 ? nowMs : firstMs, lastMs: nowMs };
  }

  /** Returns whether the page shows a reader's lag. A look at a record that was read does not. */
  addPage(poller: PollerIdentity, page: Page, nowMs: number): boolean {
    const isLook = this.#pollers.isLook(poller, page);
    const isUnread = page.nextPosition > this.#readUpTo;
    if (!isLook) this.#pollers.add(poller, page, nowMs);
    if (isUnread) this.#readUpTo = page.nextPosition;
    return !isLook || isUnread;
  }

  /** Whether all the page's records were written during the observation. */
  isNew({ nextPosition, count }: Page): boolean {
    return nextPosition - count >= this.#firstPosition;
  }

  addEvent(consumer: Subscriber, { nextPosition }: Page): void {
    this.#subscribers.set(consumer, { name: consumer.name, position: nextPosition });
  }

  report(): ObservedShard {
    const { id: shardId, range, isOpen } = this.#shard;
    return {
      shardId,
      range: { start: String(range.start), end: String(range.end) },
      isOpen,
      counts: { ...this.counts },
      volume: this.volume,
      keys: this.#keys.list(),
    };
  }
}
