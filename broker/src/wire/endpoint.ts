import { randomBytes, randomUUID } from "node:crypto";
import { pause, type Runtime } from "../../../common/src/runtime.ts";
import { injected, internalFailure, ServiceError, serializationError } from "../kernel/errors.ts";
import { type FaultEffect, type Faults, NO_TARGET } from "../kernel/faults.ts";
import { CONNECTION_DROPPED, type Failure, type RequestLog } from "../kernel/request-log.ts";
import { eventStreamReply } from "./event-stream.ts";
import { ForeignRequest } from "./foreign-requests.ts";
import { type ApiRequest, isStreamed, type Reply } from "./message.ts";
import type { Protocol } from "./protocols/protocol.ts";
import { actionOf } from "./protocols/query.ts";
import { isStructure, readInput } from "./schema/schema.ts";
import {
  Appended,
  type Call,
  EventStream,
  type Operation,
  type Result,
  type ServiceModule,
} from "./service.ts";
import type { Services } from "./services.ts";
import { type CredentialScope, callerOf, checkSigned, scopeOf } from "./signature.ts";
import { notServed, notServedReply } from "./unserved.ts";

const HOST_ID = randomBytes(72).toString("base64");

export interface EndpointParts {
  readonly services: Services;
  readonly faults: Faults;
  readonly requests: RequestLog;
  readonly runtime: Runtime;
  readonly store: {
    readonly isOpen: boolean;
    /** Resolves once all that has been appended is on disk. */
    durable(): Promise<void>;
    /** Words a failure of the store for clients. Any other error comes back as it is. */
    readonly health: { explain(error: unknown): unknown };
  };
  /** For a caller that names none. */
  readonly region: string;
  /** The value of the `x-millrace` header, which tells clients what AWS would not. */
  millraceHeader(): string;
}

/** Takes a request through AWS's checks, in AWS's order, to its operation and back. */
export class Endpoint {
  readonly #parts: EndpointParts;

  constructor(parts: EndpointParts) {
    this.#parts = parts;
  }

  /**
   * With no reply, the connection is to be cut. A call that waits for nothing is delivered before
   * this returns, so that its reply's memory is counted before the next call can make another.
   */
  async answer(request: ApiRequest, deliver: (reply: Reply | undefined) => void): Promise<void> {
    const { services, faults, requests, runtime, store, region } = this.#parts;
    const startedMs = runtime.monotonicMs();
    const body = request.body instanceof ServiceError ? undefined : request.body;
    const scope = scopeOf(request);
    const module = scope ? services.signedAs(scope.service) : this.#unsignedModule(request, body);
    if (module === undefined)
      return deliver(this.#refuseService(request, scope as CredentialScope));

    const opened = services.open(module);
    const { service, operations } = opened instanceof Promise ? await opened : opened;
    const accepting = service.protocols.find((each) => each.accepts(request, body));
    const protocol = accepting ?? service.protocols[0];
    const name = protocol.operationName(request, body);
    const operation = operations.get(name);
    const caller = callerOf(request, scope, region);
    let call: Call | undefined;
    let fault: FaultEffect | undefined;
    let failure: Failure | undefined;
    let reply: Reply;
    try {
      if (body === undefined) throw request.body;
      if (accepting === undefined) throw new ForeignRequest(module, service, request, body);
      const decoded = decode(protocol, body, request, operation);
      if (!operation) throw service.unknownOperation?.(name) ?? protocol.unknownOperation(name);
      if (!isStructure(decoded)) throw serializationError();
      if (!operation.isAnonymous) checkSigned(request);
      const input = readInput(operation.input, decoded, protocol.types);
      call = service.call(operation, input, caller, request);

      if (!faults.isEmpty) {
        fault = faults.strikeCall(module.name, operation.name, call.target?.() ?? NO_TARGET);
        if (fault.delayMs > 0) await pause(runtime, fault.delayMs);
        if (!store.isOpen) return deliver(undefined);
        if (fault.drop === "request") throw CONNECTION_DROPPED;
        if (fault.error !== undefined) throw injected(fault.error);
      }
      let result = call.run();
      if (result instanceof Promise) result = await result;
      else if (result instanceof Appended) {
        // The one place where a reply waits for what has been appended to become durable.
        await store.durable();
        if (result.delayMs > 0) await pause(runtime, result.delayMs);
        result = result.answer;
      }
      reply = this.#reply(protocol, operation, result);
    } catch (thrown) {
      const error = this.#explain(thrown);
      failure = error;
      reply = error instanceof ForeignRequest ? error.reply : protocol.failure(error);
    }

    const isDropped = fault?.drop !== undefined;
    if (store.isOpen) {
      const durationMs = runtime.monotonicMs() - startedMs;
      // The service counts what it did, and the log shows what the client saw.
      const summary = call?.settle?.(failure, durationMs);
      requests.record({
        service: module.name,
        operation: operation?.name,
        caller,
        durationMs,
        failure: isDropped ? CONNECTION_DROPPED : failure,
        summary: isDropped ? { ...summary, refusal: undefined } : summary,
      });
    }
    deliver(isDropped ? undefined : this.#stamped(reply));
  }

  /** An unsigned request can only be placed by its action. */
  #unsignedModule(request: ApiRequest, body: Buffer | undefined): ServiceModule {
    const { modules } = this.#parts.services;
    const action = actionOf(request, body) ?? "";
    const target = `${request.headers["x-amz-target"]}`;
    const isMeant = ({ title, operationNames }: ServiceModule): boolean =>
      target.startsWith(title) || operationNames.includes(action);
    return modules.findLast(isMeant) ?? modules[0];
  }

  #refuseService(request: ApiRequest, { service }: CredentialScope): Reply {
    const { services, requests } = this.#parts;
    const titles = services.modules.map(({ title }) => title);
    const failure = notServed(request, service, titles);
    requests.record({ failure });
    return this.#stamped(notServedReply(request, service, failure));
  }

  #reply(protocol: Protocol, { name }: Operation<never>, result: Result): Reply {
    if (!(result instanceof EventStream)) {
      return protocol.success(result ?? undefined, name);
    }
    if (protocol.eventCodec === undefined) throw new Error(`${name} has no way to send events`);
    return eventStreamReply(result, protocol.eventCodec, this.#explain);
  }

  #stamped(reply: Reply): Reply {
    const { headers } = reply;
    headers["x-amzn-RequestId"] ??= randomUUID();
    if (!isStreamed(reply.body)) headers["x-amz-id-2"] = HOST_ID;
    headers["x-millrace"] = this.#parts.millraceHeader();
    return reply;
  }

  readonly #explain = (error: unknown): ServiceError => {
    const { runtime, store } = this.#parts;
    const failure = store.health.explain(error);
    if (failure instanceof ServiceError) return failure;
    if (store.isOpen) runtime.report(error);
    return internalFailure();
  };
}

function decode(
  protocol: Protocol,
  body: Buffer,
  request: ApiRequest,
  operation?: Operation<never>,
): unknown {
  try {
    return protocol.decode(body, request, operation?.input.bulkMember);
  } catch (error) {
    throw error instanceof ServiceError ? error : serializationError();
  }
}
