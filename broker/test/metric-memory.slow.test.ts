import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, it } from "vitest";
import { MetricHistory, pointsOf } from "../src/kernel/metric-history.ts";
import { getMetricStatistics } from "../src/services/cloudwatch/operations/get-metric-statistics.ts";
import { putMetricData } from "../src/services/cloudwatch/operations/put-metric-data.ts";
import { MetricTable, Minutes } from "../src/services/kinesis/metering/minutes.ts";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");
const LIMIT_BYTES = 4 * 1024 * 1024;
const owner = { accountId: "000000000000", region: "us-east-1" };

function heapBytes(): number {
  collectGarbage();
  return process.memoryUsage().heapUsed;
}

function putValues(history, datumOf, calls = 20) {
  for (let call = 0; call < calls; call++) {
    const MetricData = Array.from({ length: 1_000 }, (_, n) => datumOf(call * 1_000 + n));
    putMetricData.handle(
      { Namespace: "N", MetricData },
      { caller: owner, custom: history, nowMs: 0 },
    );
  }
}

const FILLS = {
  "a thousand busy shards"(history) {
    const table = new MetricTable(
      Object.fromEntries([..."abcdefg"].map((name) => [name, "Count"])),
    );
    const shards = Array.from({ length: 1_000 }, (_, n) => {
      const dimensions = [{ Name: "ShardId", Value: `shardId-${n}` }];
      return new Minutes(history, table, { owner, namespace: "AWS/Kinesis", dimensions });
    });
    for (let minute = 0; minute < 20; minute++) {
      for (const shard of shards) shard.turnTo(1.8e12 + minute * 60_000).sample(0, 0.5);
    }
  },
  "one custom metric, a value a second": (history) =>
    putValues(history, (n) => ({
      MetricName: "m",
      Value: n / 7,
      Timestamp: -n * 1_000,
      StorageResolution: 1,
    })),
  "many values of each custom metric": (history) =>
    putValues(
      history,
      (n) => ({
        MetricName: `m${n >> 2}`,
        Values: Array.from({ length: 150 }, (_, at) => n + at / 151),
      }),
      1,
    ),
  "a new custom metric each time": (history) =>
    putValues(history, (n) => ({
      MetricName: `m${n}`,
      Dimensions: [{ Name: "key", Value: `€${n}` }],
      Values: [n / 7, 2, 3],
    })),
};

it("a custom metric's minute keeps its sum, however many values it is given", () => {
  const custom = new MetricHistory(LIMIT_BYTES / 8);
  const count = 20_000;
  putValues(custom, (n) => ({ MetricName: "m", Value: n + 1 }));
  const statistics = (asked) =>
    getMetricStatistics.handle(
      { Namespace: "N", MetricName: "m", StartTime: 0, EndTime: 1, Period: 60, ...asked },
      { caller: owner, histories: [custom], nowMs: 0 },
    ).Datapoints[0];

  const { SampleCount, Sum } = statistics({ Statistics: ["SampleCount", "Sum"] });
  const percentiles = statistics({ ExtendedStatistics: ["p1", "p61.725"] }).ExtendedStatistics;

  expect([SampleCount.value, Sum.value]).toEqual([count, (count * (count + 1)) / 2]);
  expect([...percentiles.values()].map(({ value }) => value)).toEqual([200, 12_300]);
});

it.for(Object.keys(FILLS))("a history that is overfilled by %s keeps to its limit", (name) => {
  const before = heapBytes();
  const history = new MetricHistory(LIMIT_BYTES);

  FILLS[name](history);

  const share = (heapBytes() - before) / LIMIT_BYTES;
  const points = [...history.all()].flatMap((series) => [...pointsOf(series)]);
  expect(points.length).toBeLessThan(20_000);
  expect(share).toBeGreaterThan(0.5);
  expect(share).toBeLessThan(1);
});
