import {
  type $Command,
  KinesisClient,
  type KinesisClientConfig,
  type KinesisClientResolvedConfig,
  type ServiceInputTypes,
  type ServiceOutputTypes,
} from "@aws-sdk/client-kinesis";
import { NodeHttpHandler } from "@smithy/node-http-handler";
import { runtimeOf } from "../node-runtime.ts";
import { anyObject, type Checks, withMethods } from "../options.ts";
import type { Runtime } from "../runtime.ts";
import { markUnsent, timeoutError } from "./errors.ts";
import { adoptForeignErrors, toError } from "./foreign-errors.ts";
import { type ReplyStamp, stampOf } from "./reply-stamp.ts";

/** How a kit reaches Kinesis. With neither, the SDK finds the region and credentials itself. */
export interface ClientOptions {
  /** A client to borrow. The kit never destroys it. */
  readonly client?: KinesisClient | undefined;
  /** Settings for a client of the kit's own, which reuses connections and never retries unseen. */
  readonly clientConfig?: KinesisClientConfig | undefined;
}

export const CLIENT_CHECKS: Checks<ClientOptions> = {
  client: withMethods("a KinesisClient", "send"),
  clientConfig: anyObject,
};

/** The SDK's own settings, which people try among a kit's. */
export const CLIENT_HINTS = Object.fromEntries(
  ["region", "endpoint", "credentials", "profile", "requestHandler"].map((name) => [
    name,
    `It belongs in clientConfig: { ${name} }.`,
  ]),
);

export interface CallOptions {
  readonly signal?: AbortSignal | undefined;
  /** For the whole call, from finding credentials to the last byte of the reply. */
  readonly timeoutMs?: number | undefined;
  /** Hears what this call's own reply says of the service, before the call settles. */
  readonly onStamp?: ((stamp: ReplyStamp) => void) | undefined;
}

export const DEFAULT_CALL_TIMEOUT_MS = 10_000;

/** A server may close an idle connection just as a request sets out on it, so we close it first. */
const IDLE_CONNECTION_MS = 4_000;

type Command<Input extends ServiceInputTypes, Output extends ServiceOutputTypes> = $Command<
  Input,
  Output,
  KinesisClientResolvedConfig,
  ServiceInputTypes,
  ServiceOutputTypes
>;

/** A Kinesis client on which every call ends: with a reply, at its deadline, or at `close()`. */
export class Connection {
  readonly client: KinesisClient;
  readonly runtime: Runtime;
  /** Its owner's middleware may read or change any call, so no call may bypass the SDK's codecs. */
  readonly isBorrowed: boolean;
  /** Some call has succeeded, so the endpoint, the certificate and the credentials were right. */
  hasWorked = false;
  /** Of the latest reply that told the time, be it a success or a refusal. */
  lastStamp: ReplyStamp | undefined;
  readonly #ownsTransport: boolean;
  readonly #calls = new Set<AbortController>();
  #closed = false;

  constructor(options: ClientOptions, runtime = runtimeOf(options)) {
    const { client, clientConfig } = options;
    if (client && clientConfig) throw new TypeError("Give either client or clientConfig, not both");
    this.runtime = runtime;
    this.isBorrowed = client !== undefined;
    this.#ownsTransport = ownsTransport({ client, clientConfig });
    this.client = client ?? createClient(clientConfig);
  }

  /** Whether shards have AWS's rate limits. They do, unless Millrace has said otherwise. */
  get hasLimits(): boolean {
    return this.lastStamp?.hasLimits ?? true;
  }

  /** Rejects with an error named `TimeoutError` at the deadline, or with the signal's reason. */
  async send<Input extends ServiceInputTypes, Output extends ServiceOutputTypes>(
    command: Command<Input, Output>,
    { signal, timeoutMs = DEFAULT_CALL_TIMEOUT_MS, onStamp }: CallOptions = {},
  ): Promise<Output> {
    signal?.throwIfAborted();
    if (this.#closed) throw closedError();
    const progress = this.watch(command, onStamp);
    const call = new AbortController();
    const abort = (): void => call.abort(signal?.reason);
    const cancelTimer = this.runtime.after(timeoutMs, () =>
      call.abort(timeoutError(`Kinesis did not answer within ${Math.round(timeoutMs)} ms`)),
    );
    signal?.addEventListener("abort", abort);
    this.#calls.add(call);
    try {
      // The SDK does not watch the signal at every stage, for example while it finds credentials.
      const output = await new Promise<Output>((resolve, reject) => {
        call.signal.addEventListener("abort", () => reject(call.signal.reason));
        this.client.send(command, { abortSignal: call.signal }).then(resolve, reject);
      });
      this.hasWorked = true;
      return output;
    } catch (thrown) {
      if (call.signal.aborted) throw thrown;
      const error = toError(thrown);
      if (!progress.hasSetOut) markUnsent(error);
      throw withTransportHint(error);
    } finally {
      cancelTimer();
      signal?.removeEventListener("abort", abort);
      this.#calls.delete(call);
    }
  }

  /**
   * Reads the headers of the command's reply, and changes nothing. `send` does this itself; it is
   * for a command that goes by another client, as a subscription does.
   */
  watch<Input extends ServiceInputTypes, Output extends ServiceOutputTypes>(
    command: Command<Input, Output>,
    onStamp?: CallOptions["onStamp"],
  ): { readonly hasSetOut: boolean } {
    const progress = { hasSetOut: false };
    adoptForeignErrors(command);
    command.middlewareStack.add(
      (next) => async (call) => {
        progress.hasSetOut = true;
        const sentAtMs = this.runtime.monotonicMs();
        const result = await next(call);
        const { headers = {} } = (result.response ?? {}) as { headers?: Record<string, string> };
        const stamp = stampOf(headers, sentAtMs, this.runtime.monotonicMs());
        if (stamp.timeMs !== undefined) this.lastStamp = stamp;
        onStamp?.(stamp);
        return result;
      },
      // Next to the transport, where a refusal is still a reply. A command may be sent again.
      { name: "watchReply", step: "deserialize", priority: "low", override: true },
    );
    return progress;
  }

  /** Aborts the calls under way, and closes the connections unless they are borrowed. */
  close(): void {
    this.#closed = true;
    for (const call of this.#calls) call.abort(closedError());
    if (this.#ownsTransport) this.client.destroy();
  }
}

/** Destroying a client destroys its handler, and one that the caller made may serve others too. */
export function ownsTransport({
  client,
  clientConfig,
}: {
  readonly client?: unknown;
  readonly clientConfig?: Pick<KinesisClientConfig, "requestHandler"> | undefined;
}): boolean {
  return !client && !("handle" in (clientConfig?.requestHandler ?? {}));
}

/** The SDK's default for Kinesis is a new HTTP/2 connection per call and three attempts at each. */
function createClient(config: KinesisClientConfig = {}): KinesisClient {
  // Each shard may have a call under way, and Node would keep only 256 connections for the next.
  const agent = { maxSockets: Infinity, maxFreeSockets: Infinity, timeout: IDLE_CONNECTION_MS };
  return new KinesisClient({
    ...config,
    maxAttempts: 1,
    requestHandler:
      config.requestHandler ?? new NodeHttpHandler({ httpAgent: agent, httpsAgent: agent }),
  });
}

/** Node says only "Protocol error" when it speaks HTTP/2 to a server that does not. */
function withTransportHint(error: NodeJS.ErrnoException): Error {
  if (error.code === "ERR_HTTP2_ERROR") {
    error.message +=
      ". If the endpoint speaks only HTTP/1.1, pass clientConfig in place of client," +
      " or give the client a NodeHttpHandler";
  }
  return error;
}

function closedError(): Error {
  return Object.assign(new Error("The connection to Kinesis is closed"), { name: "AbortError" });
}
