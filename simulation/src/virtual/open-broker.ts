import { Engine } from "../../../broker/src/engine.ts";
import { type BrokerOptions, settingsFrom } from "../../../broker/src/options.ts";
import { isStreamed, type Reply } from "../../../broker/src/wire/message.ts";
import type { Runtime } from "../../../common/src/runtime.ts";
import { systemError } from "./link.ts";
import type { Transport } from "./transport.ts";

const NEVER_ABORTED = new AbortController().signal;

/** An engine that answers with no socket. */
export function openBroker(options: BrokerOptions, runtime: Runtime) {
  const engine = new Engine(settingsFrom(options), runtime);
  const answer: Transport = async ({ headers, body }, signal = NEVER_ABORTED) => {
    const request = { method: "POST", headers, body, signal };
    const reply = await new Promise<Reply | undefined>((resolve, reject) => {
      engine.endpoint.answer(request, resolve).catch(reject);
    });
    if (reply === undefined) throw systemError("ECONNRESET", "read");
    return { status: reply.status, headers: inLowerCase(reply.headers), body: contentOf(reply) };
  };
  return { answer, clock: engine.clock, faults: engine.faults, close: () => engine.close() };
}

function inLowerCase(headers: Reply["headers"]): Record<string, string> {
  const lower: Record<string, string> = {};
  for (const name in headers) lower[name.toLowerCase()] = `${headers[name]}`;
  return lower;
}

function contentOf({ body }: Reply): Buffer | AsyncIterable<Buffer> {
  if (isStreamed(body)) return body.frames;
  return typeof body === "string" ? Buffer.from(body, "latin1") : body;
}
