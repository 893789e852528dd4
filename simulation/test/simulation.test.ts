import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { CONSUMER_GUARANTEES, PRODUCER_GUARANTEES } from "../src/model/violation.ts";
import { simulate } from "../src/simulate.ts";

/** A run that no longer came to these would pass while checking less. */
const MUST_HAPPEN = [
  "blocks its thread",
  "commits",
  "cuts retention",
  "deletes the stream",
  "halts:",
  "has been relieved",
  "has re-sent",
  "is killed",
  "is suspended",
  "marks late",
  "merges",
  "moves its clock",
  "releases (handover)",
  "releases (lost)",
  "releases (rewind)",
  "reports a gap (retention)",
  "reports a gap (stream-recreated)",
  "says that the group has caught up",
  "stores a misrouted aggregate",
  "SubscribeToShard",
  "surges",
  "takes a dead letter",
];

it("the kits keep their guarantees through 200 seeds", { timeout: 240_000 }, async () => {
  const failures = [];
  const happened = new Set();
  for (let seed = 1; seed <= 200; seed++) {
    const { failure, counts } = await simulate(seed);
    if (failure) failures.push(`npm run simulate -- --replay ${seed}: ${failure}`);
    for (const kind of counts.keys()) happened.add(kind);
  }

  expect(failures).toEqual([]);
  expect(MUST_HAPPEN.filter((kind) => !happened.has(kind))).toEqual([]);
});

it("a seed tells the same story every time, down to each call, and another seed another", async () => {
  const traceOf = async (seed) => {
    const lines = [];
    await simulate(seed, (line) => lines.push(line));
    return lines.join("\n");
  };
  const traces = [];
  for (const seed of [1, 2, 25]) {
    traces.push(await traceOf(seed));
    expect(await traceOf(seed)).toBe(traces.at(-1));
  }

  expect(new Set(traces).size).toBe(traces.length);
  for (const drawn of ['"usesSdk":true', '"fan-out"', '"polling"']) {
    expect(traces.join()).toContain(drawn);
  }
});

it.each([
  ["producer", PRODUCER_GUARANTEES],
  ["consumer", CONSUMER_GUARANTEES],
])("the %s's page guarantees what the simulation checks", (kit, checked) => {
  const page = readFileSync(new URL(`../../docs/${kit}.md`, import.meta.url), "utf8");
  const [section] = page.split("\n## Guarantees\n")[1].split("\n## ");

  expect([...section.matchAll(/^- \*\*(.+?)\.\*\*/gm)].map(([, name]) => name)).toEqual(checked);
});
