import { crc32 } from "node:zlib";

type Field = string | number;

/** SQLite checks the shape of its file but not what is in it, so rows carry a checksum. */
export function checksumOf(fields: readonly Field[], bytes?: Uint8Array): number {
  const ofFields = crc32(fields.join());
  return bytes === undefined ? ofFields : crc32(bytes, ofFields);
}

export function isSound(sum: unknown, fields: Field[], bytes?: Uint8Array): boolean {
  // One bit tells text from a blob, and both would give the same sum.
  const isTyped =
    !fields.some((field: unknown) => field instanceof Uint8Array) &&
    (bytes === undefined || bytes instanceof Uint8Array);
  return isTyped && sum === checksumOf(fields, bytes);
}

/** `subject` names the row for the operator. */
export function verify(subject: string, sum: unknown, fields: Field[], bytes?: Uint8Array): void {
  if (!isSound(sum, fields, bytes)) throw damage(`wrong checksum on ${subject}`);
}

/**
 * Defines a column that SQLite works out whenever it writes the row, even in an update of many. Its
 * integrity check, which every start runs, then finds a row in which the expression's parts have changed.
 */
export function checkedColumn(name: string, expression: string): string {
  return `${name} NOT NULL AS (${expression}) STORED CHECK (${name} = ${expression})`;
}

/** Has SQLite's code, so that it is dealt with as damage that SQLite finds is. */
export function damage(finding: string, file?: string): Error {
  return Object.assign(new Error(finding), { code: "SQLITE_CORRUPT", file });
}

export function isDamage(error: unknown): error is Error & { file?: string } {
  return /^SQLITE_(CORRUPT|NOTADB)/.test((error as NodeJS.ErrnoException).code ?? "");
}
