import { randomUUID } from "node:crypto";
import type { FastifyInstance } from "fastify";
import { OBSERVATIONS_PATH } from "../../../../common/src/observation.ts";
import type { Cancel } from "../../../../common/src/runtime.ts";
import { MINUTE_MS } from "../../../../common/src/time.ts";
import { BrokerError } from "../../kernel/errors.ts";
import type { Stream } from "../../services/kinesis/streams/stream.ts";
import type { Internals } from "../internals.ts";
import { Observer } from "./observer.ts";

const MAX_OBSERVATIONS = 32;
/** An observation that nobody asks about has lost its command, and must not go on costing. */
const ABANDONED_AFTER_MS = 2 * MINUTE_MS;

interface Open {
  readonly stream: Stream;
  readonly observer: Observer;
  cancelExpiry?: Cancel;
}

type ById = { Params: { id: string } };

/** What `millrace observe` calls: begin, ask for the totals so far, and end with the whole report. */
export function addObserveRoutes(
  app: FastifyInstance,
  { catalogue, environment }: Internals,
): void {
  const open = new Map<string, Open>();
  const find = (id: string): Open => {
    const found = open.get(id);
    if (found === undefined) throw new BrokerError("The broker no longer has this observation.");
    found.cancelExpiry?.();
    found.cancelExpiry = environment.runtime.afterInBackground(ABANDONED_AFTER_MS, () => end(id));
    return found;
  };
  const end = (id: string): Observer => {
    const { stream, observer, cancelExpiry } = find(id);
    cancelExpiry?.();
    stream.attachments.delete(observer);
    open.delete(id);
    return observer;
  };

  app.post<{ Body?: { streamArn?: string } }>(OBSERVATIONS_PATH, ({ body }) => {
    const stream = catalogue.streamByArn(String(body?.streamArn));
    if (stream === undefined) throw new BrokerError('"streamArn" names no stream.');
    if (open.size === MAX_OBSERVATIONS) {
      throw new BrokerError(`${MAX_OBSERVATIONS} observations are already under way.`);
    }
    const id = randomUUID();
    open.set(id, { stream, observer: stream.attach(new Observer(stream)) });
    find(id);
    return { id };
  });
  app.get<ById>(`${OBSERVATIONS_PATH}/:id`, ({ params }) => find(params.id).observer.total);
  app.delete<ById>(`${OBSERVATIONS_PATH}/:id`, ({ params }) => end(params.id).report());
  app.addHook("onClose", async () => [...open.keys()].map(end));
}
