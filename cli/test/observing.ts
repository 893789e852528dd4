import { Kinesis } from "@aws-sdk/client-kinesis";
import { onTestFinished } from "vitest";
import { OBSERVATIONS_PATH } from "../../common/src/observation.ts";
import { start } from "../../compat-tests/support/fixtures.ts";
import { callControl } from "../src/client/control.ts";
import { observeResultOf } from "../src/observe/result.ts";

/** Observes a stream whose clock moves only by hand, with the real SDK as the user's program. */
export async function observing(options) {
  const { broker, kinesis } = await start(options);
  broker.clock.freeze();
  const summary = (await kinesis.describeStreamSummary({ StreamName: "s" }))
    .StreamDescriptionSummary;
  const call = (method, path, body?) =>
    callControl(broker.endpoint, method, OBSERVATIONS_PATH + path, body);
  const { id } = await call("POST", "", { streamArn: summary.StreamARN });
  let made = 0;
  return {
    broker,
    kinesis,
    entries: (length, keyOf = (id) => `key-${id}`) =>
      Array.from({ length }, () => ({ PartitionKey: keyOf(++made), Data: Buffer.from(`${made}`) })),
    /** Returns the entries that were refused. */
    async put(Records) {
      const reply = await kinesis.putRecords({ StreamName: "s", Records });
      return Records.filter((_, index) => reply.Records[index].ErrorCode);
    },
    /** With `reopens`, it asks for a new iterator before each call. */
    async poller({ shard = 0, name = "app", from = "LATEST", Limit, reopens = false } = {}) {
      const client = new Kinesis({ ...broker.clientConfig, maxAttempts: 1, userAgentAppId: name });
      onTestFinished(() => client.destroy());
      const open = async (ShardIteratorType, StartingSequenceNumber?) => {
        const start = { ShardIteratorType, StartingSequenceNumber };
        const ShardId = `shardId-00000000000${shard}`;
        return (await client.getShardIterator({ StreamName: "s", ShardId, ...start }))
          .ShardIterator;
      };
      let ShardIterator = await open(from);
      return async () => {
        const reply = await client.getRecords({ ShardIterator, Limit }).catch(() => undefined);
        const last = reply?.Records.at(-1)?.SequenceNumber;
        ShardIterator = reply?.NextShardIterator ?? ShardIterator;
        if (reopens && last) ShardIterator = await open("AFTER_SEQUENCE_NUMBER", last);
      };
    },
    async result(gate = { maxThrottled: 0 }) {
      const observation = await call("DELETE", `/${id}`);
      const exit = { code: 0, signal: null, interrupted: false };
      const hasLimits = options.throttle ?? true;
      return observeResultOf(
        { stream: "s", summary, hasLimits, words: ["app"], exit, observation },
        gate,
      );
    },
  };
}

export async function repeat(times, everyMs, { clock }, work) {
  for (let turn = 0; turn < times; turn++) {
    await work(turn);
    clock.advance(everyMs);
  }
}
