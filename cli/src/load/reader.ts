import type { LoadRun } from "./load-run.ts";

const OPENED_AT_ONCE = 32;

export type Start = "LATEST" | "TRIM_HORIZON";

/**
 * Reads one shard until it ends or the run stops. It is given, and gives back, the time of the run
 * up to which every record has been seen.
 */
export type Follow = (readUpToMs: number) => Promise<number>;

/** Takes a place in a shard, by polling or by subscription. */
export type Open = (shardId: string, start: Start) => Promise<Follow>;

/** One application that reads every shard, and each child after its parent. */
export class Reader {
  readonly #run: LoadRun;
  readonly #open: Open;
  readonly #opened = new Map<string, Follow>();
  readonly #claimed = new Set<string>();

  constructor(run: LoadRun, open: Open) {
    this.#run = run;
    this.#open = open;
  }

  /** Takes its place at the tip of each shard, before the first write. */
  async open(shardIds: readonly string[]): Promise<void> {
    const waiting = shardIds.values();
    const openSome = async (): Promise<void> => {
      for (const id of waiting) {
        if (!this.#run.stopped.aborted) this.#opened.set(id, await this.#open(id, "LATEST"));
      }
    };
    await Promise.all(Array.from({ length: OPENED_AT_ONCE }, openSome));
  }

  /** Resolves when the run has stopped. */
  async run(): Promise<void> {
    await Promise.all(Array.from(this.#opened, ([id, follow]) => this.#read(id, follow, 0)));
  }

  async #read(shardId: string, follow: Follow, fromMs: number): Promise<void> {
    const run = this.#run;
    const readUpToMs = await follow(fromMs);
    const shards = (await run.persist(() => run.stream.shards())) ?? [];
    const children = shards.filter(({ parentShardIds }) => parentShardIds.includes(shardId));
    await Promise.all(children.map((child) => this.#readChild(child.shardId, readUpToMs)));
  }

  async #readChild(shardId: string, fromMs: number): Promise<void> {
    // Both parents of a merge name the same child.
    if (this.#claimed.has(shardId)) return;
    this.#claimed.add(shardId);
    const follow = await this.#run.persist(() => this.#open(shardId, "TRIM_HORIZON"));
    if (follow) await this.#read(shardId, follow, fromMs);
    else this.#run.addLagSince(shardId, fromMs);
  }
}
