import { MIB } from "../../common/src/limits.ts";
import type { Runtime } from "../../common/src/runtime.ts";
import { clockControl } from "./admin/clock-control.ts";
import type { ClockControl } from "./admin/control-types.ts";
import { BrokerError, checkOpen } from "./kernel/errors.ts";
import { Faults } from "./kernel/faults.ts";
import type { FunctionFigures } from "./kernel/function-figures.ts";
import { RequestLog } from "./kernel/request-log.ts";
import type { Settings } from "./options.ts";
import { cloudWatchModule } from "./services/cloudwatch/module.ts";
import { type DynamoDbModule, dynamoDbModule } from "./services/dynamodb/module.ts";
import type { Catalogue } from "./services/kinesis/accounts/catalogue.ts";
import { behaviourFor } from "./services/kinesis/behaviour.ts";
import type { Environment } from "./services/kinesis/environment.ts";
import { Inlet } from "./services/kinesis/inlet.ts";
import { KINESIS, Kinesis } from "./services/kinesis/service.ts";
import { stsModule } from "./services/sts/module.ts";
import { cannotOpen } from "./storage/cannot-open.ts";
import { Store } from "./storage/store.ts";
import { Endpoint } from "./wire/endpoint.ts";
import type { ServiceModule } from "./wire/service.ts";
import { Services } from "./wire/services.ts";

/** A whole broker but for its network. `endpoint.answer` takes requests from anywhere. */
export class Engine {
  readonly environment: Environment;
  readonly kinesis: Kinesis;
  readonly services: Services;
  readonly endpoint: Endpoint;
  readonly clock: ClockControl;
  readonly faults: Faults;
  readonly requests: RequestLog;
  readonly dynamoDb: DynamoDbModule;
  readonly functions: () => FunctionFigures[];
  /** For a caller that names none. */
  readonly region: string;
  #seeding: Promise<void> | undefined;

  constructor(settings: Settings, runtime: Runtime) {
    const { dataDir, memoryLimitMiB, region, onProgress } = settings;
    const store = Store.open({
      runtime,
      dataDir,
      memoryLimitBytes: memoryLimitMiB * MIB,
      onProgress,
    });
    const { clock } = store;
    this.region = region;
    this.functions = settings.functions ?? (() => []);
    this.clock = clockControl({ clock, store });
    this.requests = new RequestLog(clock, runtime.report, settings.onRequest);
    try {
      const behaviour = behaviourFor(settings);
      this.environment = { behaviour, clock, runtime, store };
      const streams = new Inlet(() => this.catalogue);
      this.dynamoDb = dynamoDbModule(
        { clock, runtime, store, delays: behaviour, streams },
        settings,
      );
      const modules: [ServiceModule, ...ServiceModule[]] = [
        { ...KINESIS, opensAtStart: true, open: () => this.kinesis },
        this.dynamoDb,
        stsModule(runtime),
        cloudWatchModule(clock, () => Object.values(this.catalogue.published)),
      ];
      this.faults = new Faults(modules, runtime.random);
      this.kinesis = new Kinesis(this.environment, this.faults, settings);
      this.services = new Services(modules);
    } catch (cause) {
      store.abandon();
      throw cannotOpen(dataDir, cause);
    }
    const limits = settings.throttle ? "on" : "off";
    const millraceHeader = (): string => `time=${clock.nowMs()}; limits=${limits}`;
    const { services, faults, requests } = this;
    const parts = { services, faults, requests, runtime, store, region, millraceHeader };
    this.endpoint = new Endpoint(parts);
  }

  get catalogue(): Catalogue {
    return this.kinesis.catalogue;
  }

  /** Empties every stream of that name, or with no name returns to the state at start. */
  async reset(scope: { stream?: string } = {}): Promise<void> {
    const { store } = this.environment;
    const stream = streamToReset(scope);
    // Only durable records can be removed, so the seeds of the last reset must have become so.
    while (this.#seeding !== undefined) await this.#seeding;
    checkOpen(store);
    if (stream === undefined) this.#resetAll();
    else this.kinesis.empty(stream);
    const durable = store.durable();
    const end = (): void => {
      this.#seeding = undefined;
    };
    this.#seeding = durable.then(end, end);
    await durable;
  }

  #resetAll(): void {
    const { runtime, store } = this.environment;
    const services = this.services.all();
    store.reset(() => {
      for (const service of services) service.reset?.();
    });
    this.faults.clear();
    this.requests.refusals.clear();
    runtime.rewindRandom();
    for (const service of services) service.declare?.();
  }

  close(): Promise<void> {
    this.services.close();
    return this.environment.store.close();
  }
}

/** Any mistake here, even a name that is undefined, would turn one stream's reset into all's. */
function streamToReset(scope: { stream?: string }): string | undefined {
  const isObject = Object.prototype.toString.call(scope) === "[object Object]";
  const count = isObject ? Object.keys(scope).length : undefined;
  if (count === 0 || (count === 1 && typeof scope.stream === "string")) return scope.stream;
  throw new BrokerError(
    'To reset one stream, give { stream: "name" }. To reset all, give nothing.',
  );
}
