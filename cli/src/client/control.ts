import { once } from "node:events";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { json } from "node:stream/consumers";
import { isRefused, noBroker } from "./no-broker.ts";

const TIMEOUT_MS = 60_000;

/** Calls Millrace's own control API, which neither AWS nor another emulator has. */
export async function callControl<Reply>(
  endpoint: string,
  method: "GET" | "POST" | "DELETE",
  path: string,
  body?: object,
): Promise<Reply> {
  // Node 20's `fetch` never settles if its first connection is closed at once, as a proxy does.
  const request = (endpoint.startsWith("https:") ? https : http).request(endpoint + path, {
    method,
    agent: false,
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  request.end(body && JSON.stringify(body));
  const [response] = (await once(request, "response").catch((error: Error) => {
    if (isRefused(error)) throw noBroker(endpoint, error);
    throw new Error(`Cannot reach ${endpoint}: ${error.message}`, { cause: error });
  })) as [IncomingMessage];
  const reply = (await json(response).catch(() => undefined)) as { message?: string } | undefined;
  if (response.statusCode === 200 && reply !== undefined) return reply as Reply;
  if (response.statusCode === 400 && reply?.message) throw new Error(reply.message);
  throw new Error(
    `${endpoint} gave no usable answer to ${path} (status ${response.statusCode}). This command needs a Millrace broker of the same version.`,
  );
}
