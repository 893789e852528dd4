import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { Packr } from "msgpackr";
import { type RawData, type WebSocket, WebSocketServer } from "ws";
import { KIB } from "../../../../common/src/limits.ts";
import { getOrInsert } from "../../../../common/src/maps.ts";
import type { Cancel } from "../../../../common/src/runtime.ts";
import { SECOND_MS } from "../../../../common/src/time.ts";
import type { Stream } from "../../services/kinesis/streams/stream.ts";
import { refuseUpgrade } from "../../wire/http/exchange.ts";
import type { Internals } from "../internals.ts";
import { Frames, type Watched } from "./frames.ts";
import { HotKeys } from "./hot-keys.ts";
import type { FrameRequest } from "./messages.ts";
import { checkpointedPlaces } from "./readers/checkpoints.ts";

const TICK_MS = SECOND_MS;
/** Frames between ticks make a click feel immediate. Nobody clicks more often than this. */
const EXTRA_FRAMES_PER_TICK = 4;
const MAX_VIEWERS = 32;
const UNSUPPORTED_DATA = 1003;

const packr = new Packr({ useRecords: false });

interface Viewer {
  readonly socket: WebSocket;
  readonly frames: Frames;
  watch: string | undefined;
  wantsFrame: boolean;
  extraFrames: number;
}

/**
 * The console's live feed. A frame is made only for a page that has asked for another, so a slow or
 * stalled page has one frame under way at most, and costs nothing more.
 */
export class Feed {
  readonly #broker: Internals;
  readonly #server = new WebSocketServer({ noServer: true, maxPayload: KIB });
  readonly #viewers = new Set<Viewer>();
  readonly #hotKeys = new Map<Stream, HotKeys>();
  #cancelTick: Cancel | undefined;

  constructor(broker: Internals) {
    this.#broker = broker;
  }

  upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): void {
    if (this.#viewers.size >= MAX_VIEWERS) {
      refuseUpgrade(socket, 503, `The console is already open in ${MAX_VIEWERS} pages.`);
    } else this.#server.handleUpgrade(request, socket, head, (opened) => this.#admit(opened));
  }

  close(): void {
    this.#cancelTick?.();
    for (const { socket } of this.#viewers) socket.terminate();
  }

  #admit(socket: WebSocket): void {
    const viewer: Viewer = {
      socket,
      frames: new Frames(this.#broker),
      watch: undefined,
      wantsFrame: false,
      extraFrames: 0,
    };
    let isFirst = true;
    socket.on("message", (message) => {
      const request = parseRequest(message);
      if (request === undefined) return socket.close(UNSUPPORTED_DATA, "Not a frame request");
      // Asking again before a frame has come means that the page has changed something.
      const isUrgent = isFirst || viewer.wantsFrame || request.watch !== viewer.watch;
      isFirst = false;
      viewer.watch = request.watch;
      viewer.wantsFrame = true;
      if (isUrgent && viewer.extraFrames++ < EXTRA_FRAMES_PER_TICK) void this.#send(viewer);
    });
    socket.on("error", () => socket.terminate());
    socket.on("close", () => this.#viewers.delete(viewer));
    this.#viewers.add(viewer);
    this.#cancelTick ??= this.#broker.environment.runtime.after(TICK_MS, this.#tick);
  }

  readonly #tick = (): void => {
    const { runtime } = this.#broker.environment;
    const watched = new Set([...this.#viewers].map(({ watch }) => watch));
    for (const [stream, hotKeys] of this.#hotKeys) {
      if (watched.has(stream.arn) && !stream.isDeleted) hotKeys.closeWindow(runtime.monotonicMs());
      else {
        stream.attachments.delete(hotKeys);
        this.#hotKeys.delete(stream);
      }
    }
    for (const viewer of this.#viewers) {
      viewer.extraFrames = 0;
      if (viewer.wantsFrame) void this.#send(viewer);
    }
    this.#cancelTick = this.#viewers.size > 0 ? runtime.after(TICK_MS, this.#tick) : undefined;
  };

  async #send(viewer: Viewer): Promise<void> {
    const { socket, frames, watch } = viewer;
    if (socket.bufferedAmount > 0) return;
    viewer.wantsFrame = false;
    const { runtime, store } = this.#broker.environment;
    try {
      const watched = await this.#watched(watch);
      if (store.isOpen) socket.send(packr.pack(frames.next(watched)));
    } catch (error) {
      // Making a frame reads the store, which may be damaged. The store reports its own failures.
      if (store.health.explain(error) === error) runtime.report(error);
      socket.terminate();
    }
  }

  async #watched(watch: string | undefined): Promise<Watched | undefined> {
    const stream = this.#broker.catalogue.streamByArn(watch);
    if (stream === undefined) return undefined;
    const hotKeys = this.#hotKeysOf(stream).hottest;
    const checkpointed = await checkpointedPlaces(stream, this.#broker.dynamoDb);
    return stream.isDeleted ? undefined : { stream, hotKeys, checkpointed };
  }

  #hotKeysOf(stream: Stream): HotKeys {
    // Drawing on the broker's own numbers would let an open console change a seeded run.
    return getOrInsert(this.#hotKeys, stream, ({ environment }) =>
      stream.attach(new HotKeys(Math.random, environment.runtime.monotonicMs())),
    );
  }
}

function parseRequest(message: RawData): FrameRequest | undefined {
  try {
    const { watch } = JSON.parse(message.toString());
    return watch === undefined || typeof watch === "string" ? { watch } : undefined;
  } catch {
    return undefined;
  }
}
