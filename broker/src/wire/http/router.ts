import type { Duplex } from "node:stream";
import { giveBack } from "../../../../common/src/fast/buffer-pool.ts";
import { KIB } from "../../../../common/src/limits.ts";
import type { Runtime } from "../../../../common/src/runtime.ts";
import { SECOND_MS } from "../../../../common/src/time.ts";
import { overloaded, type ServiceError } from "../../kernel/errors.ts";
import type { RequestLog } from "../../kernel/request-log.ts";
import type { Endpoint } from "../endpoint.ts";
import type { Reply } from "../message.ts";
import { scopeOf } from "../signature.ts";
import {
  drop,
  dropConnection,
  HttpApiRequest,
  type Request,
  type Response,
  refuseUpgrade,
  sendText,
} from "./exchange.ts";
import { RequestBodies } from "./limits/request-bodies.ts";
import { UnreadReplies } from "./limits/unread-replies.ts";
import type { OriginRule } from "./origins.ts";
import { send } from "./send.ts";
import { Stage } from "./stage.ts";

const HEALTH_PATH = /^\/health(check)?(\?|$)/;
const WEB_PATH = /^\/(_millrace\/|metrics(\?|$))/;
const ROOT_PATH = /^\/(\?|$)/;
/** Long polls and subscriptions count for as long as they last. */
const MAX_OPEN_REQUESTS = 20_000;
const LARGE_BODY_BYTES = 64 * KIB;
const WEB_BODY_MS = 10 * SECOND_MS;
const EXPOSED_HEADERS =
  "x-amzn-RequestId,x-amzn-ErrorType,x-amz-request-id,x-amz-id-2,x-amzn-ErrorMessage,Date";

/** The calls whose replies can be much larger than they are. */
const READING_TARGET = /\.(Describe|Get|List|Receive|Query|Scan|BatchGet|TransactGet)/;

/** Everything on the port that AWS does not have. */
export interface WebApp {
  serve(request: Request, response: Response): void;
  upgrade(request: Request, socket: Duplex, head: Buffer): Promise<void>;
  close(): Promise<void>;
}

export interface RouterParts {
  readonly endpoint: Endpoint;
  readonly requests: RequestLog;
  readonly runtime: Runtime;
  readonly origins: OriginRule;
  openWebApp(replies: UnreadReplies): Promise<WebApp>;
}

/** Applies the origin rule, then tells calls to AWS from requests for Millrace's own pages. */
export class Router {
  readonly #parts: RouterParts;
  readonly #bodies: RequestBodies;
  readonly #replies: UnreadReplies;
  readonly #answering: Stage;
  readonly #sending = new Stage((run) => Promise.resolve().then(run));
  #openRequests = 0;
  #webApp: Promise<WebApp> | undefined;

  constructor(parts: RouterParts) {
    this.#parts = parts;
    this.#bodies = new RequestBodies(parts.runtime);
    this.#replies = new UnreadReplies(parts.runtime);
    this.#answering = new Stage((run) => parts.runtime.defer(run));
  }

  readonly onRequest = (request: Request, response: Response): void => {
    const { headers, method, url = "/" } = request;
    if (headers.origin !== undefined && !this.#admitPage(request, response)) return;
    const mayBeOurs = headers["x-amz-target"] === undefined && scopeOf(request) === undefined;
    const isRead = mayBeOurs && (method === "GET" || method === "HEAD");
    if (isRead && HEALTH_PATH.test(url)) sendText(response, 200, "OK");
    else if (!this.#admitRequest(request, response)) return;
    else if ((mayBeOurs && WEB_PATH.test(url)) || (isRead && ROOT_PATH.test(url))) {
      this.#serveWeb(request, response);
    } else this.#serveApi(request, response);
  };

  readonly onUpgrade = (request: Request, socket: Duplex, head: Buffer): void => {
    const refusal =
      this.#parts.origins.refuseOrigin(request) ?? this.#parts.origins.refuseHost(request);
    if (refusal !== undefined) refuseUpgrade(socket, 403, this.#logged(refusal));
    else {
      this.#withWebApp(
        (app) => app.upgrade(request, socket, head),
        () => socket.destroy(),
      );
    }
  };

  async close(): Promise<void> {
    await (await this.#webApp)?.close();
  }

  #serveApi(request: Request, response: Response): void {
    this.#bodies.read(request, response, (body) => {
      this.#answering.add(() => this.#answerInTurn(request, response, body));
      // A large body is best decoded while it is still in the processor's caches.
      if (body instanceof Buffer && body.length > LARGE_BODY_BYTES) this.#answering.run();
    });
  }

  #answerInTurn(request: Request, response: Response, body: Buffer | ServiceError): void {
    if (this.#replies.isFull && READING_TARGET.test(`${request.headers["x-amz-target"]}`)) {
      this.#replies.wait(response, (refusal) => this.#answer(request, response, refusal ?? body));
    } else this.#answer(request, response, body);
  }

  #answer(request: Request, response: Response, body: Buffer | ServiceError): void {
    this.#parts.endpoint
      .answer(new HttpApiRequest(request, response, body), (reply) => {
        // Whatever keeps a part of a request copies it.
        if (body instanceof Buffer) giveBack(body);
        if (reply === undefined) dropConnection(response);
        // Only a small reply is a string. A large one must be counted before the next is made.
        else if (typeof reply.body === "string")
          this.#sending.add(() => this.#send(response, reply));
        else this.#send(response, reply);
      })
      .catch((error: unknown) => this.#fail(response, error));
  }

  #send(response: Response, reply: Reply): void {
    try {
      this.#replies.hold(response, send(response, reply));
    } catch (error) {
      this.#fail(response, error);
    }
  }

  #fail(response: Response, error: unknown): void {
    this.#parts.runtime.report(error);
    drop(response);
  }

  #serveWeb(request: Request, response: Response): void {
    const refusal = this.#parts.origins.refuseHost(request);
    if (refusal !== undefined) sendText(response, 403, this.#logged(refusal));
    else {
      if (request.method !== "GET") {
        const cancel = this.#parts.runtime.after(WEB_BODY_MS, () => drop(response));
        request.on("end", cancel);
        response.on("close", cancel);
      }
      this.#withWebApp(
        (app) => app.serve(request, response),
        () => drop(response),
      );
    }
  }

  #admitRequest(request: Request, response: Response): boolean {
    if (this.#openRequests >= MAX_OPEN_REQUESTS) {
      this.#answer(request, response, overloaded(`${MAX_OPEN_REQUESTS} unanswered requests`));
      return false;
    }
    this.#openRequests += 1;
    response.on("close", this.#onRequestClosed);
    return true;
  }

  readonly #onRequestClosed = (): void => {
    this.#openRequests -= 1;
  };

  /** Says whether the request is still to be answered. */
  #admitPage(request: Request, response: Response): boolean {
    const refusal = this.#parts.origins.refuseOrigin(request);
    if (refusal !== undefined) {
      sendText(response, 403, this.#logged(refusal));
      return false;
    }
    response.setHeader("Access-Control-Allow-Origin", "*");
    if (request.method !== "OPTIONS") {
      response.setHeader("Access-Control-Expose-Headers", EXPOSED_HEADERS);
      return true;
    }
    const { "access-control-request-headers": names, "access-control-request-method": method } =
      request.headers;
    if (names) response.setHeader("Access-Control-Allow-Headers", names);
    if (method) response.setHeader("Access-Control-Allow-Methods", method);
    response.writeHead(200, { "Access-Control-Max-Age": 172_800, "Content-Length": 0 });
    response.end();
    return false;
  }

  #logged(message: string): string {
    this.#parts.requests.record({ failure: { type: "Forbidden", message, status: 403 } });
    return message;
  }

  /** The web framework takes longer to load than all the rest, and many brokers never need it. */
  #withWebApp(use: (app: WebApp) => unknown, onFailure: () => void): void {
    this.#webApp ??= this.#parts.openWebApp(this.#replies);
    this.#webApp.then(use).catch((error: unknown) => {
      this.#parts.runtime.report(error);
      onFailure();
    });
  }
}
