import { hashPrefixOf } from "../../../../common/src/fast/hash-prefix.ts";
import { count } from "../../format.ts";
import { MAX_DISTINCT_KEYS } from "../flags.ts";
import type { PlacedKey } from "./key-mix.ts";

export interface CountedKey extends PlacedKey {
  readonly index: number;
  readonly keyBytes: number;
  records: number;
  dataBytes: number;
}

/** The distinct keys of a file, in the order of their first appearance. */
export class KeyCounts {
  readonly keys: CountedKey[] = [];
  records = 0;
  readonly #byName = new Map<string, CountedKey>();
  readonly #fileName: string;

  constructor(fileName: string) {
    this.#fileName = fileName;
  }

  add(key: string, explicitHashKey: string | undefined, dataBytes: number): CountedKey {
    // No key holds a NUL, since no text file does.
    const name = explicitHashKey === undefined ? key : `${key}\0${explicitHashKey}`;
    const counted = this.#byName.get(name) ?? this.#addNew(name, key.length, explicitHashKey);
    counted.records++;
    counted.dataBytes += dataBytes;
    this.records++;
    return counted;
  }

  #addNew(name: string, keyLength: number, explicitHashKey: string | undefined): CountedKey {
    if (this.keys.length === MAX_DISTINCT_KEYS) {
      const limit = count(MAX_DISTINCT_KEYS);
      throw new Error(`There are over ${limit} distinct keys in ${this.#fileName}. Use a part.`);
    }
    // A key is a slice of the file's text, and would keep all that text alive. Joining copies it.
    const copy = `${name} `.slice(0, -1);
    const key = copy.slice(0, keyLength);
    const [index, keyBytes] = [this.keys.length, Buffer.byteLength(key)];
    const counted = {
      key,
      explicitHashKey,
      hashPrefix: hashPrefixOf(key),
      index,
      keyBytes,
      records: 0,
      dataBytes: 0,
    };
    this.keys.push(counted);
    this.#byName.set(copy, counted);
    return counted;
  }
}
