import type { Socket } from "node:net";
import type { Runtime } from "../../../../../common/src/runtime.ts";
import type { Request, Response } from "../exchange.ts";
import { watchdog } from "./watchdog.ts";

/** Longer than clients keep a connection in their pool, so that they are the ones to close it. */
const IDLE_SECONDS = 300;
/** For a request's headers, and for a TLS handshake. */
export const OPENING_SECONDS = 10;
const MAX_PIPELINED = 128;

type Serve = (request: Request, response: Response) => void;

/** One socket, from when it is accepted or decrypted. */
class Connection {
  readonly #socket: Socket;
  readonly #serve: Serve;
  /** The HTTP/1.1 replies that are still owed. Only the first one's request has been started. */
  readonly #unanswered: Response[] = [];
  /** On HTTP/1.1, whatever has been read beyond this is the headers of the next request. */
  #requestsEndAt: number | undefined;
  #openingSeconds = 0;
  #idleSeconds = 0;
  #movedBytes = 0;

  constructor(socket: Socket, serve: Serve) {
    this.#socket = socket;
    this.#serve = serve;
  }

  get isAnswering(): boolean {
    return this.#unanswered.length > 0;
  }

  expectHttp1(): void {
    this.#requestsEndAt = 0;
  }

  /**
   * Node hands over pipelined requests all at once, and tells those that wait nothing if the
   * connection goes. So each is started only when the one ahead of it has been answered.
   */
  serveInTurn(response: Response): void {
    const count = this.#unanswered.push(response);
    if (count === 1) this.#start(response);
    else if (count > MAX_PIPELINED + 1) this.#socket.destroy();
  }

  /** Call once a second. */
  check(): void {
    const { bytesRead, bytesWritten } = this.#socket;
    const hasMoved = bytesRead + bytesWritten !== this.#movedBytes;
    this.#movedBytes = bytesRead + bytesWritten;
    if (this.isAnswering) return;
    this.#idleSeconds = hasMoved ? 0 : this.#idleSeconds + 1;
    if (bytesRead > (this.#requestsEndAt ?? bytesRead)) this.#openingSeconds += 1;
    if (this.#idleSeconds >= IDLE_SECONDS || this.#openingSeconds > OPENING_SECONDS) {
      this.#socket.destroy();
    }
  }

  #start(response: Response): void {
    response.on("close", this.#finish);
    this.#serve(response.req, response);
  }

  readonly #finish = (): void => {
    const { req: request } = this.#unanswered.shift() as Response;
    this.#noteEnd();
    // A refusal can leave before the body has all come.
    if (!request.complete) request.on("data", () => this.#noteEnd());
    if (this.isAnswering && !this.#socket.destroyed) this.#start(this.#unanswered[0] as Response);
  };

  #noteEnd(): void {
    this.#requestsEndAt = this.#socket.bytesRead;
    this.#openingSeconds = 0;
    this.#idleSeconds = 0;
  }
}

/** Closes the connections that stay idle, or that stall in a request's headers. */
export class ConnectionWatch {
  readonly #connections = new Map<Socket, Connection>();
  readonly #serve: Serve;
  readonly #startWatching: () => void;

  constructor(runtime: Runtime, serve: Serve) {
    this.#serve = serve;
    this.#startWatching = watchdog(runtime, () => {
      for (const connection of this.#connections.values()) connection.check();
      return this.#connections.size > 0;
    });
  }

  of(socket: Socket): Connection {
    const known = this.#connections.get(socket);
    if (known !== undefined) return known;
    const connection = new Connection(socket, this.#serve);
    if (socket.destroyed) return connection;
    this.#connections.set(socket, connection);
    socket.on("close", () => this.forget(socket));
    this.#startWatching();
    return connection;
  }

  /** For a socket that another has taken over, as TLS and WebSockets do. */
  forget(socket: Socket): void {
    this.#connections.delete(socket);
  }
}
