import { printableLines } from "./printable.ts";

const PRINTED_AT_ONCE = 1 << 20;
const NEWLINE = Buffer.from("\n");

const closing = new AbortController();

/** Aborts when nobody reads standard output any more, as after `| head`. That is no failure. */
export const outputClosed: AbortSignal = closing.signal;

process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code === "EPIPE") return closing.abort();
  note(`millrace: The output could not be written: ${error.message}`);
  process.exit(1);
});
// Losing the reader of the log is no reason to stop working.
process.stderr.on("error", () => {});

/** For the command's result. */
export function print(text: string): void {
  process.stdout.write(`${printableLines(text)}\n`);
}

/** A line for each item, as it is. Waits for a slow reader, and holds little meanwhile. */
export async function printEach<Item>(
  items: readonly Item[],
  lineOf: (item: Item) => string | Buffer,
): Promise<void> {
  let lines: (string | Buffer)[] = [];
  let length = 0;
  for (const [index, item] of items.entries()) {
    const line = lineOf(item);
    lines.push(line);
    length += line.length;
    if (length < PRINTED_AT_ONCE && index < items.length - 1) continue;
    const output =
      typeof line === "string"
        ? `${lines.join("\n")}\n`
        : Buffer.concat(lines.flatMap((each) => [each as Buffer, NEWLINE]));
    await new Promise((written) => process.stdout.write(output, written));
    [lines, length] = [[], 0];
  }
}

export function printJson(value: unknown): void {
  // Hash keys have 128 bits, which no JSON reader keeps in a number.
  print(JSON.stringify(value, (_, item) => (typeof item === "bigint" ? String(item) : item), 2));
}

/** For what is said to the person and not to the next program in a pipe. */
export function note(text: string): void {
  process.stderr.write(`${printableLines(text)}\n`);
}
