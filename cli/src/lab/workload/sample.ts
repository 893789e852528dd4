import {
  SHARD_WRITE_BYTES_PER_SECOND,
  SHARD_WRITE_RECORDS_PER_SECOND,
} from "../../../../common/src/limits.ts";
import { bytes, count, percent, plural, quoted } from "../../format.ts";
import { type ReadOptions, RecordFile } from "../../records/record-file.ts";
import { Source } from "../../records/source.ts";
import { type CountedKey, KeyCounts } from "./key-counts.ts";
import { evenDraw, type Traffic } from "./key-mix.ts";

const MAX_RECORDS = 10_000_000;

export interface Sample extends Traffic {
  /** What was understood of the file, in a sentence. */
  readonly summary: string;
  readonly records: number;
  /** In order, if a field gave them. `recordAt` then follows that order. */
  readonly timesMs: Float64Array | undefined;
}

/** Keeps a few numbers of each record, and none of its data. */
export async function readSample(path: string, options: ReadOptions): Promise<Sample> {
  const file = new RecordFile(new Source(path), { ...options, needsKeys: true });
  const { name } = file.source;
  const counts = new KeyCounts(name);
  const keyIndexes: number[] = [];
  const sizes: number[] = [];
  const times: number[] = [];
  for await (const records of file.batches()) {
    for (const { partitionKey, explicitHashKey, data, sizeBytes, timeMs, line } of records) {
      if (partitionKey === undefined) {
        throw file.errorAt(line, "The record has no key. Take one from its data with --key-field.");
      }
      const dataBytes = sizeBytes ?? Buffer.byteLength(data);
      keyIndexes.push(counts.add(partitionKey, explicitHashKey, dataBytes).index);
      sizes.push(dataBytes);
      if (timeMs !== undefined) times.push(timeMs);
    }
    if (counts.records > MAX_RECORDS) {
      throw new Error(`There are over ${count(MAX_RECORDS)} records in ${name}. Use a part.`);
    }
  }
  const { keys, records } = counts;
  if (records === 0) throw new Error(`There are no records in ${name}.`);

  const isTimed = times.length > 0;
  // With each key's records together, an even draw gives every key its share.
  const order = orderBy(isTimed ? times : keyIndexes);
  return {
    summary: summaryOf(counts, `${name}, as ${file.title}`) + aboutLookalikes(keys),
    description: `${plural(keys.length, "key")} from ${plural(records, "sampled record")}`,
    records,
    timesMs: isTimed ? Float64Array.from(order, (row) => times[row] as number) : undefined,
    size: {
      from: sizes.reduce((least, size) => Math.min(least, size)),
      to: sizes.reduce((most, size) => Math.max(most, size)),
    },
    mix: {
      keys: keys.map((counted) => ({
        key: counted.key,
        explicitHashKey: counted.explicitHashKey,
        share: counted.records / records,
        recordBytes: bytesOf(counted) / counted.records,
      })),
      unique: { share: 0, recordBytes: 0 },
    },
    recordAt(index) {
      const row = order[
        isTimed ? index % records : Math.floor(evenDraw(index) * records)
      ] as number;
      const { key, explicitHashKey, hashPrefix, keyBytes } = keys[
        keyIndexes[row] as number
      ] as CountedKey;
      const dataBytes = sizes[row] as number;
      return { key, explicitHashKey, hashPrefix, dataBytes, sizeBytes: dataBytes + keyBytes };
    },
  };
}

function orderBy(values: readonly number[]): number[] {
  return Array.from(values.keys()).sort((a, b) => (values[a] as number) - (values[b] as number));
}

function bytesOf({ dataBytes, keyBytes, records }: CountedKey): number {
  return dataBytes + keyBytes * records;
}

/** Such keys may be one tenant to whoever made the file, but each has a hash of its own. */
function aboutLookalikes(keys: readonly CountedKey[]): string {
  const seen = new Map<string, string>();
  for (const { key } of keys) {
    const plain = key.normalize("NFKC").trim().toLowerCase().replace(/\.$/, "");
    const other = seen.get(plain) ?? key;
    if (other !== key)
      return ` Keys that only look alike count apart: ${quoted(other)}, ${quoted(key)}.`;
    seen.set(plain, key);
  }
  return "";
}

function summaryOf({ keys, records }: KeyCounts, origin: string): string {
  const totalBytes = keys.reduce((sum, key) => sum + bytesOf(key), 0);
  const weightOf = (key: CountedKey): number =>
    Math.max(
      key.records / SHARD_WRITE_RECORDS_PER_SECOND,
      bytesOf(key) / SHARD_WRITE_BYTES_PER_SECOND,
    );
  const heaviest = keys.reduce((most, key) => (weightOf(key) > weightOf(most) ? key : most));
  const ofRecords = percent(heaviest.records / records);
  const ofBytes = percent(bytesOf(heaviest) / totalBytes);
  return (
    `Read ${origin}: ${plural(records, "record")} of ${bytes(totalBytes / records)} on average, ` +
    `with ${plural(keys.length, "key")}. The heaviest, ${quoted(heaviest.key)}, has ${ofRecords} ` +
    `of the records and ${ofBytes} of the bytes.`
  );
}
