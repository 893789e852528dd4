import { setImmediate as nextTurn } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, it, onTestFinished } from "vitest";
import { nodeRuntime } from "../../common/src/node-runtime.ts";
import { Engine } from "../src/engine.ts";
import { settingsFrom } from "../src/options.ts";
import { Consumer } from "../src/services/kinesis/readers/consumers/consumer.ts";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");
const ROUNDS = 5_000;

/** The bytes that stay on the heap for each round. Every round has a name of its own. */
async function keptBytes(round): Promise<number> {
  const runtime = nodeRuntime(1, (error) => expect.unreachable(String(error)));
  const engine = new Engine(settingsFrom({ streams: { orders: 1 } }), runtime);
  onTestFinished(() => engine.close());
  const heapAfter = async (pass: string): Promise<number> => {
    for (let n = 0; n < ROUNDS; n++) round(engine, `${pass}${n}`.padEnd(128, "x"));
    await nextTurn();
    collectGarbage();
    return process.memoryUsage().heapUsed;
  };
  const warm = await heapAfter("warm");
  return ((await heapAfter("measured")) - warm) / ROUNDS;
}

it("a deregistered consumer leaves nothing behind", async () => {
  const kept = await keptBytes((engine, name) => {
    Consumer.create(engine.kinesis.streamNamed("orders"), name, []).deregister();
    engine.clock.advance({ seconds: 1 });
  });

  expect(kept).toBeLessThan(100);
});

it("a deleted stream leaves none of its call rates behind", async () => {
  const kept = await keptBytes((engine, name) => {
    const account = engine.catalogue.account(engine.kinesis.streamNamed("orders").state);
    const stream = engine.catalogue.createStream(account, { name, shardCount: 1 }, 0);
    account.quotas.spendCall("ListShards", { perSecond: 1, perStream: true }, name);
    stream.delete();
  });

  expect(kept).toBeLessThan(100);
});
