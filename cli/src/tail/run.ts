import type { StartingPoint } from "../../../consumer-kit/src/index.ts";
import { withStream } from "../client/stream.ts";
import type { ClientFlags } from "../client-flags.ts";
import { note, outputClosed, printEach } from "../output.ts";
import { checkTimeRange } from "../starting-point.ts";
import { readAllShards } from "./all-shards.ts";
import { type FormatFlags, formatOf } from "./formats.ts";
import { readShard, type SequenceRange } from "./one-shard.ts";
import type { Reading } from "./reading.ts";

export interface TailFlags extends ClientFlags, FormatFlags {
  from?: StartingPoint;
  to?: Date;
  follow: boolean;
  key?: string[];
  shard?: string;
  sequence?: SequenceRange;
  limit?: number;
}

export async function tail(name: string, flags: TailFlags): Promise<void> {
  const { follow, to, key: keys, shard, sequence } = flags;
  if (sequence && !shard) throw new Error("A sequence number is of one shard. Add --shard.");
  const toMs = to?.getTime() ?? Number.POSITIVE_INFINITY;
  const waits = follow && toMs > Date.now() && sequence?.last === undefined;
  const { from = waits ? "latest" : "trim-horizon" } = flags;
  checkTimeRange(from, to);

  const format = formatOf(flags);
  const enough = new AbortController();
  let remaining = flags.limit ?? Number.POSITIVE_INFINITY;
  const reading: Reading = {
    from,
    toMs,
    follow,
    signal: AbortSignal.any([enough.signal, outputClosed]),
    async onRecords(batch) {
      const matching = keys
        ? batch.filter(({ partitionKey }) => keys.includes(partitionKey))
        : batch;
      const records = matching.slice(0, remaining);
      remaining -= records.length;
      await printEach(records, format);
      if (remaining === 0) enough.abort();
    },
  };
  await withStream(flags, name, async (stream) => {
    if (waits && process.stderr.isTTY) note(`Following ${name}. Ctrl-C stops.`);
    if (shard) await readShard(stream, shard, sequence, reading);
    else await readAllShards(stream, flags, reading);
  });
}
