import fs from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { seededRandom } from "../../../common/src/random.ts";
import { replaceInFs } from "../../../compat-tests/durability/support.ts";
import { bytesIn } from "../../../compat-tests/support/folders.ts";
import { skipSyncs } from "./simulated-disk.ts";
import { newFolder, OpenStore } from "./support.ts";

const SEGMENT_BYTES = 50_000;
const RECORD_BYTES = 1_000;
/** With its key, its range's header and its row of the index. */
const STORED_BYTES = RECORD_BYTES + 80;

/** Four streams take turns, so that every segment has some of each. */
async function sharedSegments(dataDir?: string) {
  skipSyncs();
  const open = new OpenStore(dataDir, { segmentBytes: SEGMENT_BYTES });
  onTestFinished(() => open.store.close());
  for (const stream of [1, 2, 3, 4]) open.createStream(stream, 1);
  for (let turn = 0; turn < 500; turn++) {
    open.append(
      [...open.logs.keys()].map((name) => [name, `${name}/${turn}`.padEnd(RECORD_BYTES)]),
    );
    if (turn % 5 === 0) await open.store.durable();
  }
  await open.store.durable();
  return open;
}

it("disk use stays within twice the live data and a few segments, however streams share them", async () => {
  const dataDir = newFolder();
  const open = await sharedSegments(dataDir);
  const kept = open.read("4/0");
  const expectWithinBound = async (liveRecords: number) => {
    await open.reclaim();
    const bound = 2 * liveRecords * STORED_BYTES + 3 * SEGMENT_BYTES;
    expect(bytesIn(`${dataDir}/records`)).toBeLessThan(bound);
  };

  open.deleteStream(1);
  open.logs.get("2/0").trimTo(501);
  open.logs.get("3/0").trimTo(451);
  await expectWithinBound(550);
  expect(open.read("4/0")).toEqual(kept);
  open.logs.get("4/0").trimTo(481);
  await expectWithinBound(70);

  await open.store.close();
  const again = new OpenStore(dataDir);
  onTestFinished(() => again.store.close());
  expect([...again.read("4/0")]).toEqual([...kept].slice(480));
  expect(again.append([["2/0", "after all of its records have gone"]])).toEqual([501]);
  expect([...open.reports, ...again.reports]).toEqual([]);
});

it("a copy that the disk has no room for is deleted at once", async () => {
  const dataDir = newFolder();
  const open = await sharedSegments(dataDir);
  const kept = open.read("4/0");
  for (const stream of [1, 2, 3]) open.deleteStream(stream);
  const before = fs.readdirSync(`${dataDir}/records`);
  const mend = replaceInFs({
    writeSync() {
      throw Object.assign(new Error("no space"), { code: "ENOSPC", syscall: "write" });
    },
  });

  await expect(open.reclaim()).rejects.toThrow("no space");
  mend();

  expect(fs.readdirSync(`${dataDir}/records`)).toEqual(before);
  expect(open.read("4/0")).toEqual(kept);
});

describe.for(["in memory", "on disk"])("%s", (medium) => {
  it("records can be written, trimmed and read between any two steps of reclaiming", async () => {
    const open = await sharedSegments(medium === "on disk" ? newFolder() : undefined);
    const random = seededRandom(1);
    const log = open.logs.get("4/0");
    const expected = open.read("4/0");
    for (const stream of [1, 2]) open.deleteStream(stream);
    open.logs.get("3/0").trimTo(400);
    await open.store.durable();

    for (const step of open.store.reclaim()) {
      await step;
      if (random() < 0.8) continue;
      const text = `${random()}`;
      expected.set(open.append([["4/0", text]])[0], text);
      expected.delete(log.startPosition);
      log.trimTo(log.startPosition + 1);
      await open.store.durable();
      expect([...open.read("4/0").values()].join()).toBe([...expected.values()].join());
    }

    expect(log.startPosition).toBeGreaterThan(20);
    expect(open.read("3/0").size).toBe(101);
    expect(open.reports).toEqual([]);
  });
});

it("keeps a small segment through quick deletions, and drops it once it is quiet", async () => {
  const folder = newFolder();
  const open = new OpenStore(folder);
  const files = () => fs.readdirSync(join(folder, "records"));
  for (const stream of [1, 2]) {
    open.createStream(stream, 1);
    open.append([[`${stream}/0`, "short-lived"]]);
    await open.store.durable();
    open.deleteStream(stream);
    await open.reclaim();
    expect(files()).toEqual(["00000001.log"]);
  }

  open.store.clock.advance({ minutes: 1 });
  await open.reclaim();

  expect(files()).toEqual([]);
  await open.store.close();
});
