/** CSV and TSV, as databases and spreadsheets save them. */
import Papa from "papaparse";
import { MAX_RECORD_BYTES } from "../../../common/src/limits.ts";
import { quoted } from "../format.ts";
import { countLineEnds, type Entry, LineError } from "./entry.ts";
import { isSameName, listOfNames } from "./json-entry.ts";

export const DELIMITERS = [",", "\t", ";", "|"];
/** A report may have a title and some notes above its header. */
export const HEADER_WITHIN_LINES = 20;
/** The rules that psql, sqlcmd, mysql and Markdown draw, and a count after the last row. */
const DECORATION = /^(?:(?=.*---)[-+|:,;\t ]+|\(\d+ rows?(?: affected)?\))$/;
/** As under a comment, or in a fence copied from Markdown. */
const JSON_AFTER_ONE_LINE = /^.+\n\s*[[{]\s*["{]/;
const TOO_LONG = "It is over 10 MiB, the most that a record holds. Is a quote left open?";

export interface Layout {
  readonly delimiter: string;
  /** 0 if the file has no header, and its columns go by number. */
  readonly headerLine: number;
  readonly columns: readonly string[];
}

/** The header is the first row that names `column`, which also shows what divides the cells. */
export function layoutOf(
  head: string,
  column: string,
  delimiters = DELIMITERS,
): Layout | undefined {
  if (!/^[1-9]\d*$/.test(column)) {
    return possibleHeaders(head, delimiters).find(({ columns }) =>
      columns.some((name) => isSameName(name, column)),
    );
  }
  const { meta, data } = Papa.parse<string[]>(head, {
    delimitersToGuess: delimiters,
    skipEmptyLines: "greedy",
  });
  const columns = (data[0] ?? []).map((_, index) => String(index + 1));
  return { delimiter: meta.delimiter, headerLine: 0, columns };
}

export function noHeaderError(head: string, column: string): LineError {
  if (JSON_AFTER_ONE_LINE.test(head)) {
    return new LineError(1, "It is not JSON, though the next line is. Remove it.");
  }
  const likeliest = possibleHeaders(head, DELIMITERS).find(({ columns }) => columns.length > 1);
  const found = likeliest ? ` This row has ${listOfNames(likeliest.columns)}.` : "";
  return new LineError(
    likeliest?.headerLine ?? 1,
    `It is not JSON, and no header names a column ${quoted(column)}.${found} If the file has no header, give the column's number, as in --key-field 2.`,
  );
}

function possibleHeaders(head: string, delimiters: readonly string[]): Layout[] {
  return head.split("\n", HEADER_WITHIN_LINES).flatMap((text, index) =>
    delimiters
      .map((delimiter) => ({
        delimiter,
        headerLine: index + 1,
        columns: cellsOf(text, delimiter),
      }))
      .sort((a, b) => b.columns.length - a.columns.length),
  );
}

function cellsOf(line: string, delimiter: string): string[] {
  return Papa.parse<string[]>(line, { delimiter }).data[0] ?? [];
}

export async function* rowsOf(
  pieces: AsyncIterable<string>,
  { delimiter, headerLine, columns }: Layout,
): AsyncGenerator<Entry[]> {
  const header = new Header(columns);
  let line = 1;
  let unfinished = "";
  for await (const piece of pieces) {
    const text = unfinished + piece;
    const rows: Entry[] = [];
    let start = 0;
    Papa.parse<string[]>(text.slice(0, text.lastIndexOf("\n") + 1), {
      delimiter,
      newline: "\n",
      step({ data: cells, errors, meta }) {
        // A quoted cell may hold line ends, so its row may end in a later piece.
        if (errors.some(({ code }) => code === "MissingQuotes") || meta.cursor === start) return;
        const row = text.slice(start, meta.cursor - 1);
        if (line > headerLine && (errors.length > 0 || !header.isFiller(cells, row))) {
          rows.push(new Row(row, line, header, errors.length > 0 ? undefined : cells));
        }
        line += 1 + countLineEnds(row);
        start = meta.cursor;
      },
    });
    unfinished = text.slice(start);
    yield rows;
    // An unfinished row is parsed again with each piece, so the bound must be tight.
    if (unfinished.length > MAX_RECORD_BYTES) throw new LineError(line, TOO_LONG);
  }
  if (/\S/.test(unfinished)) throw new LineError(line, "A quote is opened and never closed.");
}

class Header {
  readonly #columns: readonly string[];
  readonly #indexes = new Map<string, number>();

  constructor(columns: readonly string[]) {
    this.#columns = columns;
  }

  /** An empty row, or the header again where two files were joined. */
  isFiller(cells: readonly string[], row: string): boolean {
    const isHeader = cells.every((cell, index) => cell === this.#columns[index]);
    const isNumbered = this.#columns[0] === "1";
    return (isHeader && !isNumbered) || cells.every(isBlank) || DECORATION.test(row);
  }

  cellOf(cells: readonly string[], name: string): string {
    const { length } = this.#columns;
    // A delimiter in a cell without quotes would move every later cell to the wrong column.
    if (cells.length > length && !cells.slice(length).every(isBlank)) {
      throw new Error(`The row has ${cells.length} cells, and the table has ${length} columns.`);
    }
    const cell = cells[this.#indexes.get(name) ?? this.#find(name)]?.trim();
    if (cell && cell !== "\\N") return cell;
    throw new Error(`The row has nothing in the column ${quoted(name)}.`);
  }

  #find(name: string): number {
    const columns = this.#columns;
    const alike = columns.filter((column) => isSameName(column, name));
    const [only, other] = alike.length > 1 ? alike.filter((column) => column === name) : alike;
    if (alike.length === 0) {
      throw new Error(`There is no column ${quoted(name)}. There are ${listOfNames(columns)}.`);
    }
    if (only === undefined || other !== undefined) {
      throw new Error(`More than one column is named ${quoted(name)}. Rename the others.`);
    }
    this.#indexes.set(name, columns.indexOf(only));
    return columns.indexOf(only);
  }
}

class Row implements Entry {
  readonly text: string;
  readonly line: number;
  readonly #header: Header;
  /** Undefined if its quotes make no sense. */
  readonly #cells: readonly string[] | undefined;

  constructor(text: string, line: number, header: Header, cells: readonly string[] | undefined) {
    this.text = text;
    this.line = line;
    this.#header = header;
    this.#cells = cells;
  }

  field(name: string): string {
    if (this.#cells) return this.#header.cellOf(this.#cells, name);
    throw new Error('A quoted cell has a stray quote. Within quotes, write it twice: "".');
  }
}

function isBlank(cell: string): boolean {
  return !/\S/.test(cell);
}
