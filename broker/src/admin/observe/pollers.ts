import { SECOND_MS } from "../../../../common/src/time.ts";
import { clientNameIn, GROUP_IN_USER_AGENT, KCL } from "../../../../common/src/user-agent.ts";
import type { PollerIdentity } from "../../services/kinesis/streams/attachment.ts";
import type { Page } from "../../services/kinesis/streams/records/reads.ts";

const MAX_CHAINS = 16;
/** A client that asks for one record at a time is only taking a look, until it has had more. */
const RECORDS_IN_A_LOOK = 3;
/** A KCL worker that has lost a lease reads on until it notices. */
const KCL_HANDOVER_MS = 30 * SECOND_MS;

/** A reader of a shard, and the first record that it has not had. */
export interface Place {
  readonly name: string;
  readonly position: number;
}

/** The first read of a chain. `turn` counts the shard's reads. */
interface Beginning extends Place {
  readonly turn: number;
  readonly atMs: number;
}

/** The reads that descend from one GetShardIterator. */
interface Chain extends Place {
  readonly lastTurn: number;
  /** Set once a later chain seems to carry on its work. */
  successor?: Beginning;
}

/**
 * Tells one shard's pollers apart. Each is a chain of iterators. A new chain takes over from one
 * that the same client has left at or after the same place, as after a restart.
 */
export class Pollers {
  /** A consumer group is one reader whatever its chains, and so is kept under its name. */
  readonly #chains = new Map<number | string, Chain>();
  /** How many records each chain has had that is only looking so far. */
  readonly #looks = new Map<number, number>();
  #turns = 0;

  get places(): Place[] {
    return [...this.#chains.values()].filter(({ successor }) => !successor);
  }

  add(poller: PollerIdentity, page: Page, nowMs: number): void {
    const name = clientNameIn(poller.userAgent);
    const isGroup = poller.userAgent.includes(GROUP_IN_USER_AGENT);
    const key = isGroup ? name : poller.chain;
    const known = this.#chains.get(key);
    const turn = ++this.#turns;
    const successor = known?.successor;
    if (successor && name === KCL && nowMs - successor.atMs < KCL_HANDOVER_MS) return;

    const position = Math.max(page.nextPosition, known?.position ?? 0);
    this.#chains.set(key, { name, position, lastTurn: turn });
    // A chain that reads again was not left after all, so its successor may be another's.
    if (successor) this.#takeOver(successor);
    if (!known) this.#takeOver({ name, position: poller.position, turn, atMs: nowMs });
    if (this.#chains.size > MAX_CHAINS) this.#forgetOne();
  }

  /** Call once for each page, and add only those that are no look. */
  isLook({ chain, limit }: PollerIdentity, { count }: Page): boolean {
    if (limit > 1 || this.#chains.has(chain)) return false;
    const records = (this.#looks.get(chain) ?? 0) + count;
    if (this.#looks.size === MAX_CHAINS) this.#looks.clear();
    this.#looks.set(chain, records);
    return records <= RECORDS_IN_A_LOOK;
  }

  #takeOver(beginning: Beginning): void {
    const { name, position, turn } = beginning;
    const [nearest] = [...this.#chains.values()]
      .filter((each) => !each.successor && each.name === name)
      .filter((each) => each.lastTurn < turn && each.position >= position)
      .sort((a, b) => a.position - b.position);
    if (nearest) nearest.successor = beginning;
  }

  /** Never the reader that is furthest behind, which sets the lag. */
  #forgetOne(): void {
    const chains = [...this.#chains];
    const [key] =
      chains.find(([, { successor }]) => successor) ??
      chains.reduce((furthest, each) =>
        each[1].position > furthest[1].position ? each : furthest,
      );
    this.#chains.delete(key);
  }
}
