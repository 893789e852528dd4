import {
  closeSync,
  existsSync,
  fsyncSync,
  openSync,
  readdirSync,
  readSync,
  statSync,
} from "node:fs";
import { rm, truncate } from "node:fs/promises";
import { join } from "node:path";
import { takeBuffer } from "../../../../common/src/fast/buffer-pool.ts";
import { MIB } from "../../../../common/src/limits.ts";
import { DiskFile } from "./disk-file.ts";
import type { Folder, GrowingFile } from "./folder.ts";

const MAX_OPEN_FILES = 32;
const FREED_BYTES = 8 * MIB;

/** Makes the names in a folder durable. Windows cannot open a folder, and journals its names. */
export function syncNames(path: string): void {
  if (process.platform === "win32") return;
  const descriptor = openSync(path, "r");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

export class DiskFolder implements Folder {
  readonly #path: string;
  /** The files that are open for reading, oldest first. */
  readonly #readers = new Map<string, number>();

  constructor(path: string) {
    this.#path = path;
  }

  names(): string[] {
    return readdirSync(this.#path);
  }

  open(name: string, keptBytes = 0): GrowingFile {
    const file = new DiskFile(join(this.#path, name), keptBytes);
    try {
      syncNames(this.#path);
    } catch (error) {
      file.close();
      throw error;
    }
    return file;
  }

  read(name: string, position: number, length: number): Buffer {
    const descriptor = this.#readers.get(name) ?? this.#openToRead(name);
    if (descriptor === undefined) return Buffer.alloc(0);
    const bytes = takeBuffer(length);
    for (let done = 0; done < length; ) {
      const count = readSync(descriptor, bytes, done, length - done, position + done);
      if (count === 0) return bytes.subarray(0, done);
      done += count;
    }
    return bytes;
  }

  /** Syncs wait while the system frees a file's blocks, so a large file goes a piece at a time. */
  async remove(name: string): Promise<void> {
    this.#close(name);
    const path = join(this.#path, name);
    const sizeBytes = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
    for (let left = sizeBytes - FREED_BYTES; left > 0; left -= FREED_BYTES)
      await truncate(path, left);
    await rm(path, { force: true });
  }

  close(): void {
    for (const name of this.#readers.keys()) this.#close(name);
  }

  #openToRead(name: string): number | undefined {
    const path = join(this.#path, name);
    if (!existsSync(path)) return undefined;
    if (this.#readers.size >= MAX_OPEN_FILES)
      this.#close(this.#readers.keys().next().value as string);
    const descriptor = openSync(path, "r");
    this.#readers.set(name, descriptor);
    return descriptor;
  }

  #close(name: string): void {
    const descriptor = this.#readers.get(name);
    if (descriptor !== undefined) closeSync(descriptor);
    this.#readers.delete(name);
  }
}
