import { KIB, MIB } from "../../../../common/src/limits.ts";
import { firstWhere } from "../../../../common/src/search.ts";
import type { Folder, GrowingFile } from "./folder.ts";

const MIN_BLOCK_BYTES = 16 * KIB;
const MAX_BLOCK_BYTES = 4 * MIB;

interface Block {
  readonly position: number;
  readonly bytes: Buffer;
}

/** One append never spans blocks, so reading it back takes no copy. */
class MemoryFile implements GrowingFile {
  readonly #blocks: Block[] = [];
  #sizeBytes = 0;

  append(bytes: Buffer): void {
    const position = this.#sizeBytes;
    let block = this.#blocks.at(-1);
    if (block === undefined || position + bytes.length > block.position + block.bytes.length) {
      const wanted = Math.min(Math.max(position, MIN_BLOCK_BYTES), MAX_BLOCK_BYTES);
      // A whole number of such appends, since the next ones are likely to be of the same size.
      const capacity = Math.max(1, Math.floor(wanted / bytes.length)) * bytes.length;
      block = { position, bytes: Buffer.allocUnsafeSlow(capacity) };
      this.#blocks.push(block);
    }
    block.bytes.set(bytes, position - block.position);
    this.#sizeBytes += bytes.length;
  }

  read(position: number, length: number): Buffer {
    const blocks = this.#blocks;
    const end = Math.min(position + length, this.#sizeBytes);
    if (end <= position) return Buffer.alloc(0);
    const next = firstWhere(0, blocks.length, (n) => (blocks[n] as Block).position > position);
    const block = blocks[next - 1] as Block;
    const partEnd = Math.min(end, blocks[next]?.position ?? end);
    const part = block.bytes.subarray(position - block.position, partEnd - block.position);
    return partEnd === end ? part : Buffer.concat([part, this.read(partEnd, end - partEnd)]);
  }

  close(): void {}
}

export class MemoryFolder implements Folder {
  readonly #files = new Map<string, MemoryFile>();

  names(): string[] {
    return [...this.#files.keys()];
  }

  /** Only a restart keeps any bytes, and memory has none. */
  open(name: string): GrowingFile {
    const file = new MemoryFile();
    this.#files.set(name, file);
    return file;
  }

  read(name: string, position: number, length: number): Buffer {
    return this.#files.get(name)?.read(position, length) ?? Buffer.alloc(0);
  }

  async remove(name: string): Promise<void> {
    this.#files.delete(name);
  }

  close(): void {
    this.#files.clear();
  }
}
