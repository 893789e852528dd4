import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { createConsumer, type Store } from "millrace/consumer";
import { expect, onTestFinished } from "vitest";
import { start, temporaryFolder } from "../support/fixtures.ts";
import { DATA_FOLDER, GROUP, UNFINISHED } from "./scene.ts";

const FIXTURES = join(import.meta.dirname, "fixtures");

export const FORMATS = readdirSync(FIXTURES);
export const inFixture = (format: string, file: string): string => join(FIXTURES, format, file);

/** A new worker must take over from the fixture's, and handle just what that one had not. */
export async function expectGroupToResume(store: Store): Promise<void> {
  onTestFinished(() => store.close());
  const dataDir = await temporaryFolder();
  cpSync(DATA_FOLDER, dataDir, { recursive: true });
  const { broker } = await start({ dataDir, throttle: false, onProgress() {} });
  // Past the time at which the fixture's worker ran, on another copy of this folder.
  broker.clock.advance({ minutes: 1 });

  const consumer = createConsumer({ ...GROUP, store, clientConfig: broker.clientConfig });
  const heard: unknown[] = [];
  consumer.on("gap", (gap) => heard.push(gap));
  const running = consumer.run({ eachRecord: ({ data }) => void heard.push(data.toString()) });
  await consumer.caughtUp();
  await consumer.stop();
  await running;

  expect(heard).toEqual(UNFINISHED);
}
