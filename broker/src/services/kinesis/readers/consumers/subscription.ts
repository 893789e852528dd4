import {
  GET_RECORDS_MAX_RECORDS,
  KIB,
  SHARD_READ_BYTES_PER_SECOND,
  SUBSCRIPTION_LIFETIME_MS,
} from "../../../../../../common/src/limits.ts";
import type { Cancel } from "../../../../../../common/src/runtime.ts";
import { SECOND_MS } from "../../../../../../common/src/time.ts";
import { TokenBucket } from "../../../../../../common/src/token-bucket.ts";
import { emptyPage, type Page, type PageLimits, readPage } from "../../streams/records/reads.ts";
import type { Shard } from "../../streams/shards/shard.ts";
import { shardDoesNotExist } from "../../streams/shards/shard-set.ts";
import type { Stream } from "../../streams/stream.ts";

const IDLE_EVENT_MS = 5 * SECOND_MS;
/** Bounds the memory that a subscriber who stops reading can hold. */
const EVENT_LIMITS: PageLimits = { maxRecords: GET_RECORDS_MAX_RECORDS, maxBytes: 512 * KIB };

export interface SubscriptionEvent {
  readonly page: Page;
  /** Absent from the last event of a closed shard. */
  readonly continuation: string | undefined;
}

/** Events are made only as they are asked for, so a slow subscriber holds back only itself. */
export class Subscription {
  readonly startedAtMs: number;
  readonly budget: TokenBucket | undefined;
  readonly #stream: Stream;
  readonly #shard: Shard;
  readonly #ending = new AbortController();
  readonly #cleanUps: Cancel[];
  #position: number;
  #wake: () => void = () => {};

  constructor(
    stream: Stream,
    shard: Shard,
    position: number,
    budget = new TokenBucket(SHARD_READ_BYTES_PER_SECOND),
  ) {
    const { behaviour, clock } = stream.environment;
    this.startedAtMs = clock.nowMs();
    this.#stream = stream;
    this.#shard = shard;
    this.#position = position;
    this.budget = behaviour.throttle ? budget : undefined;
    this.#cleanUps = [
      clock.at(this.startedAtMs + SUBSCRIPTION_LIFETIME_MS, () => this.end()),
      shard.changed.watch(() => this.#wake()),
    ];
  }

  get ended(): AbortSignal {
    return this.#ending.signal;
  }

  end(): void {
    for (const cleanUp of this.#cleanUps) cleanUp();
    this.#ending.abort();
    this.#wake();
  }

  async *events(): AsyncGenerator<SubscriptionEvent> {
    const shard = this.#shard;
    const stream = this.#stream;
    while (await this.#nextEventIsDue()) {
      if (stream.isDeleted) throw shardDoesNotExist(shard.index, stream.description);
      const nowMs = stream.environment.clock.nowMs();
      const page = this.#read(nowMs);
      if (page.isLast) return yield { page, continuation: undefined };
      const last = page.parts.at(-1)?.range;
      // On an idle shard the number goes on rising, since its time field does.
      const continuation = shard.sequenceNumbers.of(this.#position - 1, last?.arrivalMs ?? nowMs);
      yield { page, continuation };
    }
  }

  #read(nowMs: number): Page {
    const shard = this.#shard;
    if (this.budget?.has(1, nowMs) === false) {
      const waitingMs = shard.log.firstArrivalMs(this.#stream.horizonMs(), this.#position);
      if (waitingMs !== undefined) return emptyPage(shard, this.#position, waitingMs);
    }
    const page = readPage(shard, this.#position, EVENT_LIMITS);
    this.#position = page.nextPosition;
    this.budget?.take(page.sizeBytes, nowMs);
    return page;
  }

  /** Resolves to false if the subscription ends first. */
  async #nextEventIsDue(): Promise<boolean> {
    const shard = this.#shard;
    const { clock, runtime } = shard.stream.environment;
    let isIdle = false;
    const becomeIdle = (): void => {
      isIdle = true;
      this.#wake();
    };
    // Clients time out in real time, so idle events must go on under a frozen clock.
    const timers = [
      clock.at(clock.nowMs() + IDLE_EVENT_MS, becomeIdle),
      runtime.after(IDLE_EVENT_MS, becomeIdle),
    ];
    while (!isIdle && !this.ended.aborted && !this.#stream.isDeleted) {
      const nowMs = clock.nowMs();
      const hasBacklog = this.#position < shard.log.endPosition;
      // A closed shard has not ended while records wait for their commit, which will wake us.
      const endsAtMs = shard.log.hasPending ? Number.POSITIVE_INFINITY : shard.closedAtMs;
      const readyAtMs = hasBacklog ? nowMs + (this.budget?.waitMs(1, nowMs) ?? 0) : endsAtMs;
      if (readyAtMs <= nowMs) break;
      const cancel = Number.isFinite(readyAtMs) && clock.at(readyAtMs, () => this.#wake());
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
      if (cancel) cancel();
    }
    for (const cancel of timers) cancel();
    return !this.ended.aborted;
  }
}
