import { once } from "node:events";
import { createRequire } from "node:module";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import type { Compression } from "./state.ts";

export const EXTENSIONS: Record<Compression, string> = { NONE: "", GZIP: ".gz", ZSTD: ".zst" };

const ZSTD_WORKER = `
  const { parentPort, workerData } = require("node:worker_threads");
  const zstd = require(workerData.library);
  zstd.init().then(() => parentPort.postMessage(zstd.compress(workerData.body)));
`;

/** Off the main thread, and as one gzip member or zstd frame: some readers stop after the first. */
export async function compress(body: Buffer, compression: Compression): Promise<Uint8Array> {
  if (compression === "NONE") return body;
  if (compression === "GZIP") return promisify(gzip)(body);

  // Node 20 has no zstd of its own. The library blocks, and its memory goes only with its thread.
  const { Worker } = await import("node:worker_threads");
  const library = createRequire(import.meta.url).resolve("@bokuweb/zstd-wasm");
  const worker = new Worker(ZSTD_WORKER, {
    eval: true,
    execArgv: [],
    workerData: { library, body },
  });
  const [compressed] = await once(worker, "message");
  return compressed;
}
