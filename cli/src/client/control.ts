import { isRefused, noBroker } from "./no-broker.ts";

const TIMEOUT_MS = 60_000;

/** Calls Millrace's own control API, which neither AWS nor another emulator has. */
export async function callControl<Reply>(
  endpoint: string,
  method: "GET" | "POST" | "DELETE",
  path: string,
  body?: object,
): Promise<Reply> {
  const response = await fetch(endpoint + path, {
    method,
    body: body && JSON.stringify(body),
    redirect: "manual",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch((error: Error) => {
    if (isRefused(error)) throw noBroker(endpoint, error);
    const reason = error.cause instanceof Error ? error.cause.message : error.message;
    throw new Error(`Cannot reach ${endpoint}: ${reason}`, { cause: error });
  });
  const reply = (await response.json().catch(() => ({}))) as { message?: string };
  if (response.ok) return reply as Reply;
  if (response.status === 400 && reply.message) throw new Error(reply.message);
  throw new Error(
    `${endpoint} answered ${path} with ${response.status}. This command needs a Millrace broker of the same version.`,
  );
}
