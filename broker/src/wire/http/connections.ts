import { createServer as createHttp1Server, type Server, type ServerOptions } from "node:http";
import type { Socket } from "node:net";
import { Duplex, PassThrough } from "node:stream";
import { MIB } from "../../../../common/src/limits.ts";
import type { Runtime } from "../../../../common/src/runtime.ts";
import { SECOND_MS } from "../../../../common/src/time.ts";
import type { KeyPair } from "./certificate.ts";
import { HTTP2_WINDOW_BYTES, type Request, type Response } from "./exchange.ts";
import { ConnectionWatch, OPENING_SECONDS } from "./limits/connection-watch.ts";

const TLS_HANDSHAKE = 0x16;
const HTTP2_PREFACE = Buffer.from("PRI ");
/** The stock JS SDK opens one for each subscription, and a stream can have 10,000 shards. */
const MAX_CONNECTIONS = 12_000;

export interface ConnectionHandlers {
  onRequest(request: Request, response: Response): void;
  onUpgrade(request: Request, socket: Duplex, head: Buffer): void;
  keyPair(): Promise<KeyPair>;
}

type Receiver = (socket: Duplex) => void;

/** Tells HTTP/1.1, HTTP/2 and TLS apart by a connection's first bytes, and serves each. */
export class Connections {
  readonly #handlers: ConnectionHandlers;
  readonly #runtime: Runtime;
  readonly #accepted = new Set<Socket>();
  readonly #watch: ConnectionWatch;
  readonly #http1: Server;
  #http2: Receiver | undefined;
  #tls: Promise<Receiver> | undefined;

  constructor(handlers: ConnectionHandlers, runtime: Runtime) {
    this.#handlers = handlers;
    this.#runtime = runtime;
    this.#watch = new ConnectionWatch(runtime, handlers.onRequest);
    this.#http1 = this.#createHttp1();
  }

  readonly accept = (socket: Socket): void => {
    if (this.#accepted.size >= MAX_CONNECTIONS) return void socket.destroy();
    this.#accepted.add(socket);
    socket.on("close", () => this.#accepted.delete(socket));
    this.#sniff(socket);
  };

  close(): void {
    for (const socket of this.#accepted) socket.destroy();
  }

  #sniff(socket: Socket): void {
    this.#watch.of(socket);
    socket.on("error", () => socket.destroy());
    const isEncrypted = "encrypted" in socket;
    let seen: Buffer | undefined;
    const onData = (chunk: Buffer): void => {
      seen = seen === undefined ? chunk : Buffer.concat([seen, chunk]);
      const length = Math.min(seen.length, HTTP2_PREFACE.length);
      const isHttp2 = HTTP2_PREFACE.compare(seen, 0, length, 0, length) === 0;
      if (isHttp2 && length < HTTP2_PREFACE.length) return;
      socket.off("data", onData).pause().unshift(seen);
      if (isHttp2) this.#serveHttp2(isEncrypted ? asHttp2Transport(socket) : socket);
      else if (seen[0] === TLS_HANDSHAKE && !isEncrypted) this.#serveTls(socket);
      else this.#serveHttp1(socket);
    };
    socket.on("data", onData);
  }

  /** Each of Node's servers takes connections from elsewhere by this event. */
  #serveHttp1(socket: Socket): void {
    this.#watch.of(socket).expectHttp1();
    this.#http1.emit("connection", socket);
    socket.resume();
  }

  #createHttp1(): Server {
    const options = {
      // `ConnectionWatch` closes idle connections. Node would set and clear a timer for every call.
      keepAliveTimeout: 0,
      // Node 26 takes an upgrade's body off the socket, so the request could not be put back. It
      // asks this first, which Node 20 does not.
      shouldUpgradeCallback: asksForWebSocket,
    };
    const server = createHttp1Server(options as ServerOptions, (request, response) =>
      this.#watch.of(request.socket).serveInTurn(response),
    );
    return server.on("upgrade", (request, socket: Socket, head) => {
      // Node has let go of the connection, and the reply that it still owes would have no order.
      if (this.#watch.of(socket).isAnswering) socket.destroy();
      else if (asksForWebSocket(request)) {
        this.#watch.forget(socket);
        this.#handlers.onUpgrade(request, socket, head);
      } else this.#declineUpgrade(request, socket, head);
    });
  }

  /**
   * Java's HttpClient and `curl --http2` offer h2c on ordinary calls. Node has let go of the
   * connection by now, so the request is put back without the offer, to be parsed again.
   */
  #declineUpgrade({ method, url, rawHeaders }: Request, socket: Socket, head: Buffer): void {
    const lines = rawHeaders.flatMap((name, at) =>
      at % 2 === 1 || name.toLowerCase() === "upgrade" ? [] : `${name}: ${rawHeaders[at + 1]}\r\n`,
    );
    const opening = Buffer.from(`${method} ${url} HTTP/1.1\r\n${lines.join("")}\r\n`, "latin1");
    socket.pause().unshift(Buffer.concat([opening, head]));
    this.#serveHttp1(socket);
  }

  #serveHttp2(stream: Duplex): void {
    this.#http2 ??= this.#createHttp2();
    this.#http2(stream);
  }

  #createHttp2(): Receiver {
    const server = process.getBuiltinModule("node:http2").createServer(
      {
        // Megabytes, and well above what a session's replies can come to while they are unread.
        maxSessionMemory: 1_024,
        settings: { initialWindowSize: HTTP2_WINDOW_BYTES, maxConcurrentStreams: 1_000 },
      },
      this.#handlers.onRequest as never,
    );
    server.on("session", (session) => session.setLocalWindowSize(16 * MIB));
    return (stream) => server.emit("connection", stream);
  }

  #serveTls(socket: Socket): void {
    this.#watch.forget(socket);
    this.#tls ??= this.#createTls();
    this.#tls.then(
      (receive) => socket.destroyed || receive(socket),
      (error: unknown) => {
        this.#tls = undefined;
        this.#runtime.report(error);
        socket.destroy();
      },
    );
  }

  async #createTls(): Promise<Receiver> {
    const { createServer } = await import("node:tls");
    const server = createServer({
      ...(await this.#handlers.keyPair()),
      ALPNProtocols: ["h2", "http/1.1"],
      handshakeTimeout: OPENING_SECONDS * SECOND_MS,
    });
    server.on("tlsClientError", (_, socket) => socket.destroy());
    server.on("secureConnection", (socket) => this.#sniff(socket));
    return (socket) => server.emit("connection", socket);
  }
}

function asksForWebSocket({ headers }: Request): boolean {
  return headers.upgrade?.toLowerCase() === "websocket";
}

/**
 * A plain stream, since Node refuses a TLS socket that did not ask for HTTP/2, as those of older
 * Java clients do not. Ending it leaves the socket for the client to close: over TLS, Node's client
 * discards the events that it has not yet read if the server closes first.
 */
function asHttp2Transport(socket: Socket): Duplex {
  const writable = new PassThrough();
  writable.pipe(socket, { end: false });
  return Duplex.from({ readable: socket, writable });
}
