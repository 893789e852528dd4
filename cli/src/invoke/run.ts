import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { withoutPasswords } from "../../../common/src/passwords.ts";
import { memoryStore, type StartingPoint, type Store } from "../../../consumer-kit/src/index.ts";
import { withStream } from "../client/stream.ts";
import { clientConfigOf } from "../client/target.ts";
import type { ClientFlags } from "../client-flags.ts";
import { type Opening, openStore } from "../groups/store-url.ts";
import type { Code } from "../lambda/code/code.ts";
import { nodeCode } from "../lambda/code/node.ts";
import { commandCode } from "../lambda/code/program.ts";
import { pythonCode } from "../lambda/code/python.ts";
import type { HostFlags } from "../lambda/flags.ts";
import { FunctionHost } from "../lambda/host.ts";
import { onInterrupt } from "../lambda/interrupts.ts";
import { removeKilledWorkers } from "../lambda/killed-workers.ts";
import { checkWritable, Trigger, type TriggerOptions } from "../lambda/trigger.ts";
import { functionEnvironment } from "../lambda/variables.ts";
import { note } from "../output.ts";

export interface InvokeFlags extends ClientFlags, HostFlags {
  export: string;
  runtime?: string;
  watch?: true;
  from: StartingPoint;
  group: string;
  store?: string;
  fanOut?: true;
  batchSize?: number;
  batchWindow?: number;
  maxRetries?: number;
  maxRecordAge?: number;
  bisect?: true;
  batchItemFailures: boolean;
  parallelizationFactor?: number;
  filter?: string[];
  tumblingWindow?: number;
  timeout?: number;
}

/** A handler's file, or a program that speaks the Runtime API. */
export type Target = { readonly file: string } | { readonly command: readonly string[] };

export async function invoke(stream: string, target: Target, flags: InvokeFlags): Promise<void> {
  if (!/^[\w.-]{1,128}$/.test(flags.group)) {
    throw new Error("--group takes up to 128 letters, digits and _ . -");
  }
  const label = "file" in target ? target.file : target.command.join(" ");
  const code = codeOf(target, flags);
  const { StreamARN = "", OpenShardCount = 1 } = await withStream(flags, stream, (remote) =>
    remote.summary(),
  );
  checkWritable(flags.onFailure);
  const host = new FunctionHost({
    code,
    label,
    env: functionEnvironment(
      { name: flags.group, region: StreamARN.split(":")[3] ?? "", memoryMb: 128 },
      { endpoint: flags.aws ? undefined : flags.endpoint, realServices: flags.realServices },
    ),
    maxEnvironments: flags.maxEnvironments,
    watches: flags.watch === true,
    say: note,
  });

  const store = await storeOf(flags);
  try {
    await removeKilledWorkers(store, StreamARN, flags.group);
    const trigger = new Trigger(host, triggerOptionsOf(stream, OpenShardCount, store, flags));
    await host.start();
    onInterrupt(() => {
      void trigger.consumer.stop();
      host.drain();
    });
    const what = "file" in target ? `${flags.export} of ${label}` : label;
    // A failure to start is reported by run().
    trigger.consumer.ready().then(
      () => note(`Invoking ${what} on ${stream}. Ctrl-C stops.`),
      () => {},
    );
    await trigger.run();
    note(trigger.totals());
  } finally {
    await host.close();
    await store.close();
  }
}

async function storeOf(flags: InvokeFlags): Promise<Store> {
  if (!flags.store) return memoryStore();
  const clientConfig = clientConfigOf(flags) as Opening["clientConfig"];
  return openStore(flags.store, { clientConfig, mayCreate: true }).catch((error: Error) => {
    throw new Error(withoutPasswords(error.message));
  });
}

function triggerOptionsOf(
  stream: string,
  openShards: number,
  store: Store,
  flags: InvokeFlags,
): TriggerOptions {
  const { group, from } = flags;
  return {
    target: flags,
    source: { stream, group, from, mode: flags.fanOut ? "fan-out" : "polling", store },
    mapping: {
      batchSize: flags.batchSize,
      maximumBatchingWindowInSeconds: flags.batchWindow,
      maximumRetryAttempts: flags.maxRetries,
      maximumRecordAgeInSeconds: flags.maxRecordAge,
      bisectBatchOnFunctionError: flags.bisect,
      reportBatchItemFailures: flags.batchItemFailures,
      parallelizationFactor: flags.parallelizationFactor,
      filterCriteria: { Filters: flags.filter?.map((Pattern) => ({ Pattern })) },
      tumblingWindowInSeconds: flags.tumblingWindow,
      timeoutInSeconds: flags.timeout,
    },
    openShards,
    failureFile: flags.onFailure,
    say: note,
  };
}

function codeOf(target: Target, { export: exported, runtime }: InvokeFlags): Code {
  const root = process.cwd();
  if ("command" in target) return commandCode(target.command, root);
  const file = resolve(target.file);
  if (!existsSync(file)) throw new Error(`There is no file ${target.file}.`);
  if (file.endsWith(".py")) return pythonCode({ root, file, exported, runtime: "python3" });
  runtime ??= `nodejs${Number.parseInt(process.versions.node, 10)}.x`;
  return nodeCode({ root, file, exported, runtime });
}
