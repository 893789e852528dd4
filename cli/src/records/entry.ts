import { MIB } from "../../../common/src/limits.ts";

/** Enough for the largest record even if JSON spells each of its bytes as six characters. */
export const MAX_ENTRY_LENGTH = 64 * MIB;

/** One line, row or JSON value of a file. */
export interface Entry {
  readonly text: string;
  /** Where it starts, from 1. */
  readonly line: number;
  /** The value of a named field or column. Throws the reason if there is none. */
  field(name: string): unknown;
}

/** A fault in the file. The reader adds the file's name. */
export class LineError extends Error {
  readonly line: number;

  constructor(line: number, reason: string) {
    super(reason);
    this.line = line;
  }
}

/** Call with what has been read of an entry that has not ended yet. */
export function checkLength(unfinished: string, line: number): void {
  if (unfinished.length <= MAX_ENTRY_LENGTH) return;
  throw new LineError(line, "It is far longer than 10 MiB, the most that a record holds.");
}

export function countLineEnds(text: string): number {
  let found = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) found++;
  return found;
}
