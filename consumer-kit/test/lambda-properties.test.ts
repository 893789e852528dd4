import fc from "fast-check";
import { lambdaMapping } from "millrace/consumer";
import { describe, expect } from "vitest";
import { it, MODES, setUp, sleep } from "./virtual.ts";

const cases = fc.record({
  records: fc.array(
    fc.record({
      key: fc.constantFrom("a", "b", "c", "d"),
      kind: fc.constantFrom("good", "good", "good", "flaky", "poison", "unwanted"),
      pauseMs: fc.constantFrom(0, 0, 0, 300, 1_500),
    }),
    { minLength: 5, maxLength: 30, size: "max" },
  ),
  splitAt: fc.nat(40),
  restartAt: fc.nat(40),
  mode: fc.constantFrom(...MODES),
  listsFailures: fc.boolean(),
  batchSize: fc.constantFrom(1, 3, 100),
  bisects: fc.boolean(),
  more: fc.constantFrom(
    {},
    { parallelizationFactor: 3, maxConcurrentCalls: 3 },
    { tumblingWindowInSeconds: 2 },
    { tumblingWindowInSeconds: 2, maximumBatchingWindowInSeconds: 1 },
  ),
});

const contentOf = ({ kinesis }) => JSON.parse(atob(kinesis.data));

describe("a mapping, through failures, a split and a restart", () => {
  it.each(fc.sample(cases, { seed: 1, numRuns: 24 }))(
    "handles each wanted record in its key's order, or discards it (%#)",
    async ({ records, splitAt, restartAt, mode, listsFailures, batchSize, bisects, more }) => {
      const { create, put, split } = await setUp();
      const [handled, discarded] = [[], new Set()];
      const tried = new Set();
      const fails = ({ id, kind }) =>
        kind === "poison" || (kind === "flaky" && tried.size < tried.add(id).size);

      async function handler({ Records, window, state, isFinalInvokeForWindow }) {
        await sleep(20);
        const failed = Records.findIndex((record) => fails(contentOf(record)));
        if (failed >= 0 && !listsFailures) throw new Error("failed");
        const done = (failed < 0 ? Records : Records.slice(0, failed)).map(contentOf);
        // With windows, a record counts only if it is in the state of a final call.
        const all = [...(state?.done ?? []), ...done];
        if (!window || isFinalInvokeForWindow) handled.push(...all);
        const itemIdentifier = Records[failed]?.kinesis.sequenceNumber;
        return { state: { done: all }, batchItemFailures: failed < 0 ? [] : [{ itemIdentifier }] };
      }
      const options = {
        ...more,
        batchSize,
        bisectBatchOnFunctionError: bisects,
        maximumRetryAttempts: 1,
        filterCriteria: {
          Filters: [{ Pattern: '{"data": {"kind": [{"anything-but": "unwanted"}]}}' }],
        },
        onFailure({ payload }) {
          for (const record of JSON.parse(payload).Records) discarded.add(contentOf(record).id);
        },
      };
      const start = () => {
        const consumer = create({ mode });
        consumer.run(lambdaMapping(handler, options));
        return consumer;
      };

      let consumer = start();
      for (const [id, { key, kind, pauseMs }] of records.entries()) {
        if (id === splitAt) await split(0);
        if (id === restartAt) consumer = await consumer.stop().then(start);
        await put([{ partitionKey: key, data: JSON.stringify({ id, key, kind }) }]);
        await sleep(pauseMs);
      }
      await consumer.caughtUp();

      const idsOf = (test) => [...records.keys()].filter((id) => test(records[id]));
      const ids = handled.map(({ id }) => id);
      expect(new Set([...ids, ...discarded])).toEqual(
        new Set(idsOf(({ kind }) => kind !== "unwanted")),
      );
      expect(ids).toHaveLength(new Set(ids).size);
      if (bisects) expect(discarded).toEqual(new Set(idsOf(({ kind }) => kind === "poison")));
      for (const key of "abcd") {
        const own = ids.filter((id) => records[id].key === key);
        expect(own).toEqual(own.toSorted((a, b) => a - b));
      }
    },
  );
});
