import { nodeRuntime, runtimeOf } from "../../common/src/node-runtime.ts";
import { nextTurn } from "../../common/src/runtime.ts";
import { putRecords } from "./admin/put-records.ts";
import { Engine } from "./engine.ts";
import { keyPairSource } from "./key-pair.ts";
import { type BrokerOptions, settingsFrom } from "./options.ts";
import type { Broker } from "./public-types.ts";
import { Connections } from "./wire/http/connections.ts";
import { type Listener, listen } from "./wire/http/listen.ts";
import { OriginRule } from "./wire/http/origins.ts";
import { Router } from "./wire/http/router.ts";

/** Starts a Kinesis emulator in this process: on a free port and in memory, unless told otherwise. */
export async function startBroker(options: BrokerOptions = {}): Promise<Broker> {
  const given = settingsFrom(options);
  const { settings, summary } = given.template
    ? (await import("./template.ts")).withTemplate(given, given.template)
    : { settings: given, summary: undefined };
  const runtime = runtimeOf(options, nodeRuntime(settings.seed, settings.onError));
  const origins = new OriginRule(settings.allowOrigins);
  const keyPair = keyPairSource(settings);
  const engine = new Engine(settings, runtime);
  const { buckets } = engine.catalogue;
  const router = new Router({
    endpoint: engine.endpoint,
    requests: engine.requests,
    runtime,
    origins,
    openWebApp: async (replies) =>
      (await import("./admin/web-app.ts")).createWebApp(engine, replies),
  });
  const { onRequest, onUpgrade } = router;
  const connections = new Connections({ onRequest, onUpgrade, keyPair }, runtime);
  const acceptor = { accept: connections.accept, report: runtime.report };
  const listeners: Listener[] = [];

  const closing = new AbortController();
  const shutDown = async (): Promise<void> => {
    const stopped = listeners.map((listener) => listener.close());
    closing.abort();
    await buckets.idle();
    await engine.close();
    // The writes of the last commit get their replies.
    await nextTurn(runtime);
    await nextTurn(runtime);
    connections.close();
    await Promise.all([...stopped, router.close(), buckets.close()]);
  };
  let closed: Promise<void> | undefined;
  const close = (): Promise<void> => (closed ??= shutDown());

  try {
    await engine.services.started;
    await engine.environment.store.durable();
    for (const port of settings.ports) {
      listeners.push(await listen(settings.host, port, acceptor));
    }
  } catch (error) {
    await close();
    throw error;
  }

  const waitForRecords: Broker["waitForRecords"] = async (name, waitedFor, waitOptions = {}) => {
    const stored = await import("./admin/stored-records.ts");
    const stream = engine.kinesis.streamNamed(name);
    return stored.waitForRecords(stream, waitedFor, waitOptions, closing.signal);
  };

  const { endpoint, port } = listeners[0] as Listener;
  return {
    endpoint,
    endpoints: listeners.map((listener) => listener.endpoint),
    port,
    get clientConfig() {
      // The SDK writes to the credentials that it is given, so each caller gets its own.
      const credentials = { accessKeyId: "local", secretAccessKey: "local" };
      return { endpoint, region: settings.region, credentials };
    },
    notices: [...engine.kinesis.notices],
    template: summary,
    clock: engine.clock,
    faults: engine.faults,
    bucketsDir: buckets.folder,
    delivered: () => engine.kinesis.delivered(),
    reset: (scope) => engine.reset(scope),
    put: async (name, records) => putRecords(engine.kinesis.streamNamed(name), records),
    records: (name) => waitForRecords(name, 0),
    waitForRecords,
    certificate: async () => (await keyPair()).cert,
    close,
    [Symbol.asyncDispose]: close,
  };
}
