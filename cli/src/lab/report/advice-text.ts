import { count, percent, plural, quoted } from "../../format.ts";
import { type Advice, type HotShard, type Step, TARGET_LOAD } from "../analysis/advice.ts";
import { type KeyLoad, type Limit, shardsFor } from "../analysis/demand.ts";

const MAX_NAMED = 5;

export const LIMIT_TEXTS: Record<Limit, string> = {
  "write-records": "write limit of 1,000 records/s",
  "write-bytes": "write limit of 1 MiB/s",
  "read-bytes": "read limit of 2 MiB/s",
  "read-page": "read limit of 10,000 records or 10 MiB a poll",
};

export function aboutOverload(advice: Advice): string[] {
  const { hotShards, hotKeys, load, openShards } = advice;
  const findings: string[] = [];
  if (hotShards.some(({ cause }) => cause === "capacity")) {
    const needs = `this load fills ${plural(shardsFor(load * 10) / 10, "shard")}`;
    findings.push(`The stream is too small: ${needs}, and it has ${count(openShards)}.`);
  }
  // In a stream that is too small, a shard without a heavy key is nothing to remark on.
  const notable = hotShards.filter(
    (shard) => shard.cause !== "capacity" || heavyKeys(shard) !== "",
  );
  findings.push(...firstFew(notable, "hot shard", (shard) => aboutShard(shard, advice)));
  findings.push(...firstFew(hotKeys, "hot key", aboutKey));
  return findings;
}

/** The step as a command. A split names no shard, so each finds the one that the last has left. */
export function commandFor(step: Step, stream: string): string {
  switch (step.action) {
    case "split":
      return `millrace streams split ${stream} --at ${step.hashKey}`;
    case "merge":
      return `millrace streams merge ${stream} ${step.shardIds.join(" ")}`;
    case "scale":
      return `millrace streams scale ${stream} ${step.shards}`;
  }
}

export function proposalOf({ steps, openShards }: Advice): string {
  const [first] = steps;
  if (first?.action === "scale") return `scale to ${plural(first.shards, "equal shard")}`;
  const splits = steps.filter(({ action }) => action === "split").length;
  const merges = steps.length - splits;
  const parts = [
    ...(splits > 0 ? [plural(splits, "split")] : []),
    ...(merges > 0
      ? [`${plural(merges, "merge")} of shards that this load leaves mostly idle`]
      : []),
  ];
  return `${parts.join(" and ")}, for ${plural(openShards + splits - merges, "shard")} in all`;
}

/** With the part of a shard's limit that the key takes. */
export function keyText({ key, load }: KeyLoad): string {
  return `${quoted(key)} (${percent(load)})`;
}

function aboutShard(shard: HotShard, { steps }: Advice): string {
  const splits = steps.filter((step) => step.action === "split" && step.shardId === shard.shardId);
  const remedy = splits.length > 0 ? `, so splitting it in ${splits.length + 1} helps` : "";
  const cause = {
    "hot-key": " because of a single hot key",
    skew: `. This is skew: many keys share it${remedy}`,
    capacity: "",
  }[shard.cause];
  return `${shard.shardId} is offered ${percent(shard.load)} of its ${LIMIT_TEXTS[shard.limit]}${cause}.${heavyKeys(shard)}`;
}

function heavyKeys({ heaviestKeys }: HotShard): string {
  const named = heaviestKeys.filter(({ load }) => load >= 0.01).map(keyText);
  return named.length > 0 ? ` Its heaviest keys: ${named.join(", ")}.` : "";
}

function aboutKey({ key, load }: KeyLoad): string {
  const shards = plural(shardsFor(load, TARGET_LOAD), "shard");
  return (
    `The key ${quoted(key)} alone needs ${percent(load)} of a shard. No split helps, since a key ` +
    `stays on one shard. Spread it over at least ${shards} with a suffix, which gives up its ` +
    "order, or send it fewer or smaller records."
  );
}

function firstFew<Item>(
  items: readonly Item[],
  noun: string,
  describe: (item: Item) => string,
): string[] {
  const rest = items.length - MAX_NAMED;
  const sentences = items.slice(0, MAX_NAMED).map(describe);
  return rest > 0 ? [...sentences, `And ${plural(rest, `more ${noun}`)}.`] : sentences;
}
