/** Where the log keeps its files: on disk, or in memory. */
export interface Folder {
  names(): string[];
  /** Opens or makes a file, and cuts it to `keptBytes`. Those and its name are durable on return. */
  open(name: string, keptBytes?: number): GrowingFile;
  /** Returns less at the end of the file, and nothing if there is no such file. */
  read(name: string, position: number, length: number): Buffer;
  remove(name: string): Promise<void>;
  close(): void;
}

export interface GrowingFile {
  /** Durable on return. If it throws, the file is as it was. */
  append(bytes: Buffer): void;
  /** The same on another thread, one call at a time. Only a file on disk has it. */
  appendInBackground?(bytes: Buffer): Promise<void>;
  close(): void;
}
