import { ITERATOR_LIFETIME_MS } from "../../../../../../common/src/limits.ts";
import { expiredIterator, invalidArgument } from "../../../../kernel/errors.ts";
import { TokenKind } from "../../tokens.ts";
import type { Shard } from "../shards/shard.ts";
import type { Cursor } from "./reads.ts";

const ITERATORS = new TokenKind<
  [
    accountId: string,
    streamName: string,
    streamSerial: number,
    streamCreatedAtMs: number,
    shardIndex: number,
    position: number,
    reachedMs: number,
    issuedAtMs: number,
    chain: number,
    nonce: number,
  ]
>("iterator", [
  "string",
  "string",
  "number",
  "number",
  "number",
  "number",
  "number",
  "number",
  "number",
  "number",
]);

export interface ShardIterator extends Cursor {
  readonly accountId: string;
  readonly streamName: string;
  readonly streamSerial: number;
  /** Serial numbers start again in each in-memory broker, so they alone do not tell a stream. */
  readonly streamCreatedAtMs: number;
  readonly shardIndex: number;
  readonly issuedAtMs: number;
  /** Passed on from each iterator to the next, which tells one reader from another. */
  readonly chain: number;
}

/** No two iterators are the same on AWS, even for the same position. */
let issuedCount = 0;

export function issueIterator(
  { stream, index }: Shard,
  { position, reachedMs }: Cursor,
  chain = issuedCount,
): string {
  const { accountId, name, serial, createdAtMs, environment } = stream;
  const nowMs = environment.clock.nowMs();
  const identity = [accountId, name, serial, createdAtMs] as const;
  return ITERATORS.seal([...identity, index, position, reachedMs, nowMs, chain, issuedCount++]);
}

export function parseIterator(text: string): ShardIterator {
  // AWS takes an iterator with the quotes that it had in the CLI's JSON output.
  const fields = ITERATORS.open(text.replace(/^"(.*)"$/, "$1"));
  if (fields === undefined) throw invalidArgument("Invalid ShardIterator.");
  return {
    accountId: fields[0],
    streamName: fields[1],
    streamSerial: fields[2],
    streamCreatedAtMs: fields[3],
    shardIndex: fields[4],
    position: fields[5],
    reachedMs: fields[6],
    issuedAtMs: fields[7],
    chain: fields[8],
  };
}

export function checkNotExpired({ issuedAtMs }: ShardIterator, nowMs: number): void {
  if (nowMs - issuedAtMs <= ITERATOR_LIFETIME_MS) return;
  throw expiredIterator(
    `Iterator expired. The iterator was created at time ${javaDate(issuedAtMs)} while right now it is ${javaDate(nowMs)} which is further in the future than the tolerated delay of ${ITERATOR_LIFETIME_MS} milliseconds.`,
  );
}

/** `Thu Jan 22 01:22:02 UTC 2015` */
function javaDate(epochMs: number): string {
  const [weekday, day, month, year, time] = new Date(epochMs).toUTCString().split(/,? /);
  return `${weekday} ${month} ${day} ${time} UTC ${year}`;
}
