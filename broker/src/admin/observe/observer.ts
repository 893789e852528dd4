import { getOrInsert } from "../../../../common/src/maps.ts";
import type { Observation, ObservedCounts } from "../../../../common/src/observation.ts";
import { PeakCounter } from "../../../../common/src/peak-rates.ts";
import { SECOND_MS } from "../../../../common/src/time.ts";
import { THROUGHPUT_EXCEEDED } from "../../kernel/errors.ts";
import type {
  Attachment,
  ServedCall,
  Subscriber,
} from "../../services/kinesis/streams/attachment.ts";
import type { Page } from "../../services/kinesis/streams/records/reads.ts";
import type { Write } from "../../services/kinesis/streams/records/write.ts";
import type { Shard } from "../../services/kinesis/streams/shards/shard.ts";
import type { Stream } from "../../services/kinesis/streams/stream.ts";
import type { Place } from "./pollers.ts";
import { Resends } from "./resends.ts";
import { ShardObserver } from "./shard-observer.ts";
import { addLag, noCounts, Timeline } from "./timeline.ts";

/** A record that was refused within this time may still be waiting for its retry. */
const LATELY_MS = 5_000;

/** Follows one stream's traffic, in bounded memory, for as long as it is attached. */
export class Observer implements Attachment {
  readonly total = noCounts();
  readonly #stream: Stream;
  readonly #startedMs: number;
  readonly #shards = new Map<Shard, ShardObserver>();
  readonly #timeline = new Timeline();
  readonly #peaks = new PeakCounter();
  readonly #resends = new Resends();
  readonly #consumers = new Set<Subscriber>();
  readonly #errors = new Map<string, number>();
  readonly #writes = { calls: 0, callsWithOneRecord: 0, overLimit: 0 };
  readonly #polls = { calls: 0, emptyCalls: 0, overLimit: 0 };
  #writing: { firstMs: number; lastMs: number; longestGapMs: number } | undefined;
  #offeredRecords = 0;
  #acceptedBytes = 0;
  #polledBytes = 0;
  #wasDeleted = false;

  constructor(stream: Stream) {
    this.#stream = stream;
    this.#startedMs = stream.environment.clock.nowMs();
    for (const shard of stream.shards.open) this.#observerOf(shard);
  }

  onOffer(write: Write): void {
    const nowMs = this.#nowMs();
    const interval = this.#timeline.at(nowMs - this.#startedMs);
    const resent = this.#resends.follow(write, nowMs);
    for (let index = 0; index < write.length; index++) {
      const shard = this.#observerOf(write.shardOf(index));
      const sizeBytes = write.sizeOf(index);
      const error = write.errorOf(index);
      const fate = !error ? "accepted" : error === THROUGHPUT_EXCEEDED ? "throttled" : "failed";
      this.total[fate]++;
      shard.counts[fate]++;
      interval[fate]++;
      if (!error) this.#acceptedBytes += sizeBytes;
      const wouldFit = shard.shadowLimits?.writes.admit(sizeBytes, nowMs) ?? true;
      if (fate === "throttled" || !wouldFit) this.#writes.overLimit++;
      if (!resent.has(index)) shard.addRecord(write.partitionKeyOf(index), sizeBytes);
    }
    this.#offeredRecords += write.length;
    this.#writes.calls++;
    if (write.length === 1) this.#writes.callsWithOneRecord++;
    if (resent.size < write.length) this.#addNewRecords(write.length - resent.size, nowMs);
  }

  onCall(call: ServedCall): void {
    const { operation, error, write } = call;
    if (error !== undefined && error !== THROUGHPUT_EXCEEDED) {
      this.#errors.set(error, (this.#errors.get(error) ?? 0) + 1);
    }
    if (operation === "GetRecords") this.#addPoll(call);
    const failedAsAWhole = error !== undefined && !write?.batch.data.has(0);
    if (failedAsAWhole && operation.startsWith("PutRecord")) this.#addLostWrite(operation, error);
  }

  onEvent(consumer: Subscriber, page: Page): void {
    this.#consumers.add(consumer);
    this.#observerOf(page.shard).addEvent(consumer, page);
    this.#addRead(page.shard, page, this.#lagOf(page));
  }

  onDelete(): void {
    this.#wasDeleted = true;
  }

  report(): Observation {
    const nowMs = this.#nowMs();
    const elapsedMs = nowMs - this.#startedMs;
    if (!this.#wasDeleted) for (const shard of this.#stream.shards.open) this.#observerOf(shard);
    const hasReaders = !this.#wasDeleted && this.total.reads > 0;
    const oldestUnread = hasReaders ? this.#addLagOfUnread(nowMs) : undefined;
    this.#timeline.at(elapsedMs);
    const { firstMs = 0, lastMs = 0, longestGapMs = 0 } = this.#writing ?? {};
    const shards = [...this.#shards.values()];
    return {
      elapsedMs,
      wasDeleted: this.#wasDeleted,
      total: this.total,
      shards: shards.map((shard) => shard.report()),
      intervalMs: this.#timeline.intervalMs,
      intervals: this.#timeline.intervals,
      errors: Object.fromEntries(this.#errors),
      writes: {
        ...this.#writes,
        ...this.#peaks.rates,
        spanMs: Math.max(SECOND_MS, lastMs - firstMs + longestGapMs),
        neverResent: this.#resends.awaitedSince(0),
        refusedLately: this.#resends.awaitedSince(nowMs - LATELY_MS),
      },
      polls: {
        ...this.#polls,
        callsPerSecond: shards.reduce((most, shard) => Math.max(most, shard.pollsPerSecond), 0),
        timesRead: this.#polledBytes / (this.#acceptedBytes || 1),
      },
      fanOutConsumers: this.#consumers.size,
      oldestUnread,
    };
  }

  #addNewRecords(records: number, nowMs: number): void {
    const { firstMs = nowMs, lastMs = nowMs, longestGapMs = 0 } = this.#writing ?? {};
    this.#writing = {
      firstMs,
      lastMs: nowMs,
      longestGapMs: Math.max(longestGapMs, nowMs - lastMs),
    };
    this.#peaks.add(nowMs, records);
  }

  /** Such a call never showed its records, so a batch is taken to be as large as the others. */
  #addLostWrite(operation: string, error: string): void {
    const meanRecords = Math.round(this.#offeredRecords / this.#writes.calls) || 1;
    const fate = error === THROUGHPUT_EXCEEDED ? "throttled" : "failed";
    for (const counts of this.#countsNow()) {
      counts[fate] += operation === "PutRecords" ? meanRecords : 1;
    }
  }

  #addPoll({ error, page, poller, throttledRead }: ServedCall): void {
    const polled = page?.shard ?? throttledRead;
    if (polled === undefined) {
      for (const counts of this.#countsNow()) {
        counts.reads++;
        counts[error === THROUGHPUT_EXCEEDED ? "throttledReads" : "failedReads"]++;
      }
      return;
    }
    const nowMs = this.#nowMs();
    const shard = this.#observerOf(polled);
    shard.addPoll(nowMs);
    this.#polls.calls++;
    const showsLag = page && poller && shard.addPage(poller, page, nowMs);
    this.#addRead(polled, page, showsLag ? this.#lagOf(page) : undefined);
    if (!page || shard.shadowLimits?.reads.admit(nowMs) === false) this.#polls.overLimit++;
    if (!page) return;
    shard.shadowLimits?.reads.charge(page.sizeBytes, nowMs);
    if (page.count === 0) this.#polls.emptyCalls++;
    if (shard.isNew(page)) this.#polledBytes += page.sizeBytes;
  }

  /** What was already waiting is no fault of this run's. */
  #lagOf({ parts: [oldest] }: Page): number | undefined {
    return oldest && this.#nowMs() - Math.max(oldest.range.arrivalMs, this.#startedMs);
  }

  /** No page means that the read was throttled. */
  #addRead(shard: Shard, page: Page | undefined, lagMs: number | undefined): void {
    for (const counts of [...this.#countsNow(), this.#observerOf(shard).counts]) {
      counts.reads++;
      if (page === undefined) counts.throttledReads++;
      counts.readRecords += page?.count ?? 0;
      addLag(counts, lagMs);
    }
  }

  /** A reader that has stopped reads nothing, and so would show no lag. */
  #addLagOfUnread(nowMs: number): Observation["oldestUnread"] {
    const placesByIndex = new Map<number, Place[]>();
    let oldest: Observation["oldestUnread"];
    for (const shard of this.#stream.shards.all()) {
      const inParents = shard.state.parents.map((index) => placesByIndex.get(index) ?? []);
      const observer = this.#shards.get(shard);
      const places = observer?.placesAfter(inParents) ?? inParents.flat();
      placesByIndex.set(shard.index, places);
      const unread = observer?.oldestUnread(places);
      if (!observer || !unread) continue;
      const ageMs = nowMs - unread.arrivalMs;
      for (const counts of [...this.#countsNow(), observer.counts]) addLag(counts, ageMs);
      if (ageMs > (oldest?.ageMs ?? 0))
        oldest = { shardId: shard.id, reader: unread.reader, ageMs };
    }
    return oldest;
  }

  /** The whole run's, and the present interval's. */
  #countsNow(): ObservedCounts[] {
    return [this.total, this.#timeline.at(this.#nowMs() - this.#startedMs)];
  }

  #observerOf(shard: Shard): ShardObserver {
    return getOrInsert(this.#shards, shard, () => new ShardObserver(this.#stream, shard));
  }

  /** A reset turns the clock back. */
  #nowMs(): number {
    return Math.max(this.#startedMs, this.#stream.environment.clock.nowMs());
  }
}
