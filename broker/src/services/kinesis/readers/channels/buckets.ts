import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, renameSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import type { StagedObject } from "./state.ts";

/** No bucket can have this name, since theirs start with a letter or a digit. */
const STAGING = ".staging";

/** The folder that stands in for S3, with a subfolder for each bucket. It is made when needed. */
export class Buckets {
  readonly folder: string;
  readonly #isTemporary: boolean;
  #lastJob: Promise<void> = Promise.resolve();

  constructor({ bucketsDir, dataDir }: { bucketsDir?: string; dataDir?: string }) {
    const folder = bucketsDir ?? (dataDir && join(dataDir, "buckets"));
    this.#isTemporary = folder === undefined;
    this.folder = resolve(folder ?? join(tmpdir(), `millrace-buckets-${randomUUID()}`));
  }

  /** Jobs take turns, so all channels together hold one batch in memory. A job must not reject. */
  enqueue(job: () => Promise<void>): void {
    this.#lastJob = this.#lastJob.then(job);
  }

  /** Resolves once no job is left, counting those that other jobs add. */
  async idle(): Promise<void> {
    for (let awaited: Promise<void> | undefined; awaited !== this.#lastJob; ) {
      awaited = this.#lastJob;
      await awaited;
    }
  }

  /** Does all that is slow or likely to fail, so that only a rename is left for `publish`. */
  async stage(object: StagedObject, body: Uint8Array): Promise<void> {
    // Every user of the machine can look into the temporary folder.
    const mode = this.#isTemporary ? 0o700 : undefined;
    await mkdir(join(this.folder, STAGING), { recursive: true, mode });
    await mkdir(dirname(this.#finalPath(object)), { recursive: true });
    await writeFile(this.#stagedPath(object), body, { flush: true });
  }

  /** Makes the object appear, whole. Does nothing if that has already happened. */
  publish(object: StagedObject): void {
    const path = this.#stagedPath(object);
    if (!existsSync(path)) return;
    // The bucket may have been cleared since the object was staged.
    mkdirSync(dirname(this.#finalPath(object)), { recursive: true });
    renameSync(path, this.#finalPath(object));
  }

  async discard(object: StagedObject): Promise<void> {
    await rm(this.#stagedPath(object), { force: true });
  }

  /** A temporary folder goes with its broker, as the records in memory do. */
  async close(): Promise<void> {
    if (this.#isTemporary) await rm(this.folder, { recursive: true, force: true });
  }

  #stagedPath({ name }: StagedObject): string {
    return join(this.folder, STAGING, name);
  }

  #finalPath({ bucket, key }: StagedObject): string {
    return join(this.folder, bucket, key);
  }
}
