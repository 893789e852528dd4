import { SECOND_MS } from "../../../common/src/time.ts";
import {
  type Consumer,
  createConsumer,
  type ShardStats,
  type StartingPoint,
} from "../../../consumer-kit/src/index.ts";
import { Trouble } from "../model/trouble.ts";
import { Violation } from "../model/violation.ts";
import { GROUP, pollMsOf, STREAM } from "../setup.ts";
import type { Machine } from "../virtual/broker.ts";
import { Link } from "../virtual/link.ts";
import type { VirtualProcess } from "../virtual/time.ts";
import type { World } from "../world.ts";
import { calmTemper, type HandlerHost, Handlers } from "./handlers.ts";
import { linkedStore } from "./linked-store.ts";

/** The kit's default. */
const DRAIN_MS = 20 * SECOND_MS;

/** A program that reads through the consumer kit, and tells the model all that the kit says. */
export class Worker implements HandlerHost {
  readonly name: string;
  readonly machine: Machine;
  readonly process: VirtualProcess;
  readonly storeLink: Link;
  readonly consumer: Consumer;
  readonly temper = calmTemper();
  readonly leaseTrouble = new Trouble();
  /** Of its link to Kinesis. */
  readonly trouble = new Trouble();
  state: "starting" | "running" | "stopping" | "ended" = "starting";
  hasLostAShard = false;
  /** Calls of `caughtUp()` that have not settled. */
  catchUps = 0;
  readonly #world: World;
  readonly #epochs = new Map<string, number>();
  #worstLatencyMs = 0;

  constructor(world: World, number: number, from: StartingPoint) {
    const dice = world.newDice();
    this.name = `worker-${number}`;
    this.#world = world;
    this.machine = world.newMachine(dice);
    this.process = this.machine.process;
    this.storeLink = new Link(world.time, this.process);
    this.consumer = createConsumer({
      ...this.machine.kitOptions,
      ...world.setup.consumer,
      stream: STREAM,
      group: GROUP,
      from,
      store: linkedStore(world.store, this.storeLink, (write) =>
        world.trace.note("wire", "store", write),
      ),
      workerName: this.name,
    });
    this.#listen();
    world.spawn(() => this.#run(from));
  }

  get isWanted(): boolean {
    return this.state === "starting" || this.state === "running";
  }

  epochOf(shardId: string): number {
    return this.#epochs.get(shardId) ?? 0;
  }

  observe(fact: () => void): void {
    const { time } = this.#world;
    // After a call that blocked, the worker is at a moment that the others have yet to reach.
    if (this.process.isFrozen) return void time.at(this.process.nowMs, fact);
    try {
      fact();
    } catch (error) {
      // Thrown at the kit, this would pass for a failure of the handler.
      time.fail(error);
    }
  }

  stop(): void {
    this.state = "stopping";
    this.process.defer(() => {
      this.#note("is told to stop");
      this.consumer.stop();
      this.process.after(DRAIN_MS - 1, () => {
        if (this.state !== "ended") this.leaseTrouble.lastUntil(Number.POSITIVE_INFINITY);
      });
    });
  }

  askToCatchUp(): void {
    this.process.defer(() => {
      const check = this.#world.deliveries.expectCaughtUp();
      const caughtUp = (): void => {
        this.#note("says that the group has caught up");
        this.observe(check);
      };
      this.catchUps++;
      this.consumer
        .caughtUp()
        // It rejects when the worker stops first.
        .then(caughtUp, () => {})
        .finally(() => this.catchUps--);
    });
  }

  kill(): void {
    this.#note("is killed");
    this.state = "ended";
    this.process.kill();
    this.leaseTrouble.lastUntil(Number.POSITIVE_INFINITY);
  }

  async #run(from: StartingPoint): Promise<void> {
    const { group, stream, time, brokerTrouble } = this.#world;
    const startedAtMs = time.nowMs;
    let wasReady = false;
    this.#note("starts");
    if (!group.hasStarted) group.aimAt(from);
    const ready = (): void => {
      this.#note("is ready");
      wasReady = true;
      if (this.state === "starting") this.state = "running";
      group.started(from);
    };
    this.consumer.ready().then(ready, () => {});
    try {
      await new Handlers(this.#world, this).run(this.consumer);
      this.#note("has stopped");
    } catch (error) {
      this.#note("fails:", `${error}`);
      const troubles = [this.trouble, this.leaseTrouble, brokerTrouble];
      const isExcused = !wasReady && troubles.some((each) => each.hasBeenSince(startedAtMs));
      if (!isExcused && stream.missingUntilMs < startedAtMs) {
        throw new Violation("Recovery", `${this.name} failed: ${(error as Error).stack}`);
      }
    }
    this.state = "ended";
  }

  #listen(): void {
    const { deliveries, group } = this.#world;
    this.consumer
      .on("acquire", ({ shardId, epoch }) => {
        this.#epochs.set(shardId, epoch);
        this.#note("takes", `${shardId} under epoch ${epoch}`);
        this.observe(() => deliveries.acquired(this, shardId, epoch));
      })
      .on("release", ({ shardId, reason }) => {
        this.hasLostAShard ||= reason === "lost";
        this.#note(`releases (${reason})`, shardId);
      })
      .on("checkpoint", ({ shardId, ...checkpoint }) =>
        this.observe(() => deliveries.checkpointed(shardId, checkpoint)),
      )
      .on("gap", (gap) => {
        this.#note(`reports a gap (${gap.reason})`, gap.message);
        this.observe(() => group.gap(gap));
      })
      .on("lag", (shard) => this.#checkLag(shard))
      .on("halt", ({ message }) => this.#note("halts:", message))
      .on("warning", ({ message }) => this.#note("warns:", message))
      .on("retry", () => {});
  }

  #checkLag({ shardId, lagMs }: ShardStats): void {
    if (lagMs === undefined) return;
    this.#worstLatencyMs = Math.max(this.#worstLatencyMs, this.machine.link.latencyMs);
    // AWS tells its time in whole seconds.
    const toleranceMs = pollMsOf(this.#world.setup) + 4 * this.#worstLatencyMs + SECOND_MS;
    this.observe(() => this.#world.deliveries.checkLag(shardId, lagMs, toleranceMs));
  }

  #note(kind: string, detail?: string): void {
    this.observe(() => this.#world.trace.note(this.name, kind, detail));
  }
}
