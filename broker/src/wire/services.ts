import type { Operation, Service, ServiceModule } from "./service.ts";

export interface OpenService {
  readonly service: Service;
  readonly operations: ReadonlyMap<string | undefined, Operation<never>>;
}

/** The broker's services, each opened when it is first needed. */
export class Services {
  /** The first is the default: the one meant by a request or a fault that names none. */
  readonly modules: readonly [ServiceModule, ...ServiceModule[]];
  /** Resolves once those that open at start have. */
  readonly started: Promise<unknown>;
  readonly #opened = new Map<ServiceModule, OpenService | Promise<OpenService>>();
  #isClosed = false;

  constructor(modules: Services["modules"]) {
    this.modules = modules;
    this.started = Promise.all(modules.map((module) => module.opensAtStart && this.open(module)));
  }

  signedAs(signingName: string): ServiceModule | undefined {
    for (const module of this.modules) if (module.signingName === signingName) return module;
    return undefined;
  }

  open(module: ServiceModule): OpenService | Promise<OpenService> {
    const known = this.#opened.get(module);
    if (known !== undefined) return known;
    const opening = module.open();
    if (!(opening instanceof Promise)) return this.#add(module, opening);
    const pending = opening.then((service) => this.#add(module, service));
    this.#opened.set(module, pending);
    return pending;
  }

  /** Those that are open, in the order of `modules`. */
  all(): Service[] {
    return this.modules.flatMap((module) => {
      const opened = this.#opened.get(module);
      return opened === undefined || opened instanceof Promise ? [] : opened.service;
    });
  }

  /** In reverse, since a later service may use an earlier one. */
  close(): void {
    this.#isClosed = true;
    for (const service of this.all().reverse()) service.close?.();
  }

  #add(module: ServiceModule, service: Service): OpenService {
    if (this.#isClosed) service.close?.();
    const operations = new Map(service.operations.map((each) => [each.name, each]));
    const opened = { service, operations };
    this.#opened.set(module, opened);
    return opened;
  }
}
