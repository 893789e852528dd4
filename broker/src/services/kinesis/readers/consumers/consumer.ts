import { SUBSCRIPTION_TAKEOVER_MS } from "../../../../../../common/src/limits.ts";
import { epochSeconds } from "../../../../../../common/src/time.ts";
import { resourceInUse } from "../../../../kernel/errors.ts";
import { newLifeCycle } from "../../resources/resource.ts";
import type { Tags } from "../../resources/state.ts";
import type { Shard } from "../../streams/shards/shard.ts";
import type { Stream } from "../../streams/stream.ts";
import { Reader } from "../reader.ts";
import { CONSUMERS, type ConsumerState } from "./state.ts";
import { Subscription } from "./subscription.ts";

/** By name, for as long as it matters: one registered again within a second needs a new ARN. */
const lastCreatedSec = new WeakMap<Stream, Map<string, number>>();

/** An enhanced fan-out consumer. */
export class Consumer extends Reader<ConsumerState> {
  readonly id: string;
  readonly arn: string;
  /** Weak, so that an entry goes when its shard expires. */
  readonly #subscriptions = new WeakMap<Shard, Subscription>();

  static create(
    stream: Stream,
    name: string,
    tags: Tags,
    delayMs = stream.environment.behaviour.consumerChangeMs,
  ): Consumer {
    const { clock, store } = stream.environment;
    const nowMs = clock.nowMs();
    const earliestSec = (lastCreatedSec.get(stream)?.get(name) ?? 0) + 1;
    const state: ConsumerState = {
      name,
      tags,
      createdAtSec: Math.max(epochSeconds(nowMs), earliestSec),
      ...newLifeCycle(nowMs, delayMs),
    };
    store.documents.put(CONSUMERS, stream.serial, name, state);
    return stream.attach(new Consumer(stream, state));
  }

  constructor(stream: Stream, state: ConsumerState) {
    super(stream, CONSUMERS, state.name, state);
    this.id = `${state.name}:${state.createdAtSec}`;
    this.arn = `${stream.arn}/consumer/${this.id}`;
  }

  /** Takes over from the earlier subscription to this shard, and from its read budget. */
  subscribe(shard: Shard, position: number): Subscription {
    const { stream } = this;
    const earlier = this.#subscriptions.get(shard);
    const sinceMs = this.environment.clock.nowMs() - (earlier?.startedAtMs ?? 0);
    const isTooSoon = sinceMs < SUBSCRIPTION_TAKEOVER_MS;
    for (const attachment of stream.attachments) attachment.onSubscribe?.(this, isTooSoon);
    if (isTooSoon) {
      throw resourceInUse(
        `Another active subscription exists for this consumer: ${stream.state.accountId}:${stream.name}:${shard.id}:${this.name}`,
      );
    }
    earlier?.end();
    const subscription = new Subscription(stream, shard, position, earlier?.budget);
    this.#subscriptions.set(shard, subscription);
    return subscription;
  }

  /** Its open subscriptions go on delivering, as on AWS. */
  deregister(): void {
    const { behaviour, clock } = this.environment;
    const nowSec = epochSeconds(clock.nowMs());
    const recent = [...(lastCreatedSec.get(this.stream) ?? [])].filter(([, sec]) => sec >= nowSec);
    lastCreatedSec.set(this.stream, new Map(recent).set(this.name, this.state.createdAtSec));
    this.delete(behaviour.consumerChangeMs);
  }
}

export function consumerNamed(stream: Stream, name: string): Consumer | undefined {
  return stream.attached(Consumer).find((consumer) => consumer.name === name);
}
