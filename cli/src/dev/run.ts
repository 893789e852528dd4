import { existsSync, readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { memoryStore, type Store, sqliteStore } from "../../../consumer-kit/src/index.ts";
import type { HostFlags } from "../lambda/flags.ts";
import { onInterrupt } from "../lambda/interrupts.ts";
import { removeAllWorkers } from "../lambda/killed-workers.ts";
import { checkWritable } from "../lambda/trigger.ts";
import { print } from "../output.ts";
import { greeting, openBroker, type ServeFlags } from "../serve/run.ts";
import { describeTemplate } from "../serve/template-summary.ts";
import { dataDirOf } from "../storage-flags.ts";
import { RunningApplication } from "./running-application.ts";

export interface DevFlags extends ServeFlags, HostFlags {}

const USUAL_NAMES = ["template.yaml", "template.yml", "template.json"];

export async function dev(path: string | undefined, flags: DevFlags): Promise<void> {
  const file = findTemplate(path ?? flags.template ?? ".");
  const dataDir = dataDirOf(flags);
  checkWritable(flags.onFailure);
  let application: RunningApplication | undefined;
  let store: Store | undefined;
  const functions = () => application?.figures() ?? [];
  const { broker, close } = await openBroker({ ...flags, template: file }, { functions });
  try {
    // Where records outlast the command, so must each function's place among them.
    store =
      dataDir === undefined ? memoryStore() : await sqliteStore(join(dataDir, "functions.db"));
    // The broker has locked the folder, so no earlier run is still at work in it.
    await removeAllWorkers(store);
    const destination = resolve(dataDir ?? broker.bucketsDir, "failures.jsonl");
    application = new RunningApplication({ file, flags, broker, store, destination });
    const { used, lines } = await application.start();
    const interrupted = new Promise<void>(onInterrupt);
    const declared = broker.template ? describeTemplate(broker.template, used) : [];
    print(greeting(broker, dataDir, [...declared, ...lines]));
    await interrupted;
  } finally {
    await application?.stop();
    await store?.close();
    await close();
  }
}

function findTemplate(path: string): string {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return path;
  const found = USUAL_NAMES.map((name) => join(path, name)).find(existsSync);
  if (found) return found;
  const [stack, ...others] = readdirSync(path).filter((name) => name.endsWith(".template.json"));
  if (stack && others.length === 0) return join(path, stack);
  throw new Error(
    `There is no template.yaml in ${path === "." ? "this folder" : path}. Name the template, as in: millrace dev cdk.out/MyStack.template.json`,
  );
}
