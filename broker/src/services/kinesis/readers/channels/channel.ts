import { formatArn } from "../../resources/arn.ts";
import type { Stream } from "../../streams/stream.ts";
import { Reader } from "../reader.ts";
import type { Buckets } from "./buckets.ts";
import {
  CHANNELS,
  type ChannelSettings,
  type ChannelState,
  PROGRESS,
  type Totals,
} from "./state.ts";
import { type ChannelFigures, ChannelWriter } from "./writer.ts";

const NOTHING_YET: Totals = {
  recordsDelivered: 0,
  recordsDeadLettered: 0,
  objectsDelivered: 0,
  bytesDelivered: 0,
};

/** A stream's delivery to S3. A stream has at most one. */
export class Channel extends Reader<ChannelState> {
  readonly id: string;
  readonly arn: string;
  readonly #buckets: Buckets;
  /** Undefined while the channel is CREATING. */
  #writer: ChannelWriter | undefined;

  static create(stream: Stream, buckets: Buckets, settings: ChannelSettings): Channel {
    const { behaviour, clock, store } = stream.environment;
    const createdAtMs = clock.nowMs();
    const dueMs = createdAtMs + behaviour.createMs;
    const state: ChannelState = { ...settings, createdAtMs, status: "CREATING", dueMs };
    store.documents.put(CHANNELS, stream.serial, "", state);
    const channel = stream.attach(new Channel(stream, buckets, state));
    if (behaviour.createMs === 0) channel.complete(state);
    return channel;
  }

  constructor(stream: Stream, buckets: Buckets, state: ChannelState) {
    super(stream, CHANNELS, "", state);
    this.id = state.id;
    this.arn = formatArn(stream.state, `channel/${state.id}`);
    this.#buckets = buckets;
    this.#startWriter();
    if (state.status === "DELETING") this.#writer?.stop();
  }

  /** Cheap enough to call for every scrape or frame. The totals survive a restart. */
  figures(): ChannelFigures {
    return this.#writer?.figures() ?? { ...NOTHING_YET, recordsPending: 0, lastError: undefined };
  }

  /** Takes effect at once, although the channel then passes through UPDATING. */
  change(settings: Pick<ChannelSettings, "freshnessSec" | "logging">): void {
    this.beginUpdate(settings, this.environment.behaviour.updateMs);
    this.#writer?.plan();
  }

  /** Stops delivering at once. */
  override delete(delayMs?: number): void {
    super.delete(delayMs);
    this.#writer?.stop();
  }

  protected override erase(): void {
    super.erase();
    this.environment.store.documents.delete(PROGRESS, this.stream.serial, "");
  }

  override release(): void {
    super.release();
    this.#writer?.stop();
  }

  protected override complete(state: ChannelState): void {
    const isNew = state.status === "CREATING";
    this.activate(state, isNew ? () => this.#saveStart() : undefined);
    if (isNew) this.#startWriter();
  }

  /** Only records written from now on are delivered, as on AWS. */
  #saveStart(): void {
    const { serial, shards } = this.stream;
    const positions = Object.fromEntries(shards.all().map((s) => [s.index, s.log.endPosition]));
    const start = { positions, batchCount: 0, staged: [], totals: NOTHING_YET };
    this.environment.store.documents.put(PROGRESS, serial, "", start);
  }

  #startWriter(): void {
    const [progress] = this.environment.store.documents.all(PROGRESS, this.stream.serial);
    const state = (): ChannelState => this.state;
    if (progress === undefined) return;
    this.#writer = this.stream.attach(
      new ChannelWriter(this.stream, this.#buckets, state, progress),
    );
  }
}
