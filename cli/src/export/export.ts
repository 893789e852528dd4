import { SECOND_MS } from "../../../common/src/time.ts";
import type { ConsumerRecord, StartingPoint } from "../../../consumer-kit/src/index.ts";
import { type RemoteStream, withStream } from "../client/stream.ts";
import type { ClientFlags } from "../client-flags.ts";
import { plural } from "../format.ts";
import { note, outputClosed, printEach } from "../output.ts";
import { printable } from "../printable.ts";
import { exportLineOf } from "../records/kinesis-forms.ts";
import { onStopSignal } from "../signals.ts";
import { checkTimeRange } from "../starting-point.ts";
import { readAllShards } from "../tail/all-shards.ts";
import { Placement } from "./placement.ts";

export interface ExportFlags extends ClientFlags {
  from?: StartingPoint;
  to?: Date;
}

export async function exportStream(name: string, flags: ExportFlags): Promise<void> {
  const { from = "trim-horizon", to } = flags;
  checkTimeRange(from, to);
  let exported = 0;
  onStopSignal(() => {
    note(`Stopped after ${plural(exported, "record")}. The export is not complete.`);
    process.exit();
  });
  await withStream(flags, name, async (stream) => {
    const routesByKey = (await stream.summary()).RecordDistributionStrategy !== "AUTO";
    // On a busy stream the newest record would never be reached.
    const toMs = Math.min(to?.getTime() ?? Number.POSITIVE_INFINITY, serviceTimeMs(stream));
    const placement = new Placement(routesByKey ? await stream.shards() : []);
    const isWhole = await readAllShards(stream, flags, {
      from,
      toMs,
      follow: false,
      signal: outputClosed,
      async onRecords(records) {
        await printEach(records, (record) =>
          printable(lineOf(record, placement.hashKeyFor(record))),
        );
        exported += records.length;
      },
    });
    if (!isWhole) throw new Error("Some records expired before they were read, and are missing.");
  });
  if (!outputClosed.aborted) note(`Exported ${plural(exported, "record")}.`);
}

function lineOf(record: ConsumerRecord, explicitHashKey: string | undefined): string {
  const { partitionKey, data, arrivalTimeMs } = record;
  return exportLineOf(
    { partitionKey: partitionKey || undefined, explicitHashKey, data },
    arrivalTimeMs,
  );
}

/** No earlier than the last reply. */
function serviceTimeMs({ connection: { lastStamp } }: RemoteStream): number {
  if (lastStamp?.timeMs === undefined) return Number.POSITIVE_INFINITY;
  return lastStamp.timeMs + (lastStamp.isMillrace ? 0 : SECOND_MS);
}
