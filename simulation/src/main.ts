import { inspect, parseArgs } from "node:util";
import { Violation } from "./model/violation.ts";
import { simulate } from "./simulate.ts";

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";

const USAGE = `npm run simulate -- [--seeds COUNT] [--from SEED] [--counts]
npm run simulate -- --replay SEED [--wire]`;

const { values } = parseArgs({
  options: {
    seeds: { type: "string", default: "200" },
    from: { type: "string", default: "1" },
    counts: { type: "boolean" },
    replay: { type: "string" },
    wire: { type: "boolean" },
  },
});
const [first, count] = (values.replay ? [values.replay, 1] : [values.from, values.seeds]).map(
  Number,
) as [number, number];
if (!Number.isSafeInteger(first) || !Number.isSafeInteger(count) || count < 1) {
  console.error(USAGE);
  process.exit(2);
}

function print(line: string): void {
  if (values.wire || !line.includes("  wire  ")) console.log(line);
}

const totals = new Map<string, number>();
let failed = 0;
for (let seed = first; seed < first + count; seed++) {
  const { failure, counts } = await simulate(seed, values.replay ? print : undefined);
  for (const [kind, times] of counts) totals.set(kind, (totals.get(kind) ?? 0) + times);
  if (failure === undefined) continue;
  failed += 1;
  console.log(`Seed ${seed}: ${failure instanceof Violation ? failure.message : inspect(failure)}`);
}
if (values.counts) console.table(Object.fromEntries([...totals].sort()));
console.log(`${count - failed} of ${count} seeds passed.`);
process.exitCode = failed > 0 ? 1 : 0;
