import { getOrInsert } from "../../../common/src/maps.ts";
import type { Store, StoreEntry } from "./store.ts";

/** For tests and for readers that need not resume. Consumers that share one form a group. */
export function memoryStore(): Store {
  const partitions = new Map<string, Map<string, StoreEntry>>();
  const entriesOf = (partition: string): Map<string, StoreEntry> =>
    getOrInsert(partitions, partition, () => new Map());
  return {
    list: async (partition) => [...entriesOf(partition).values()],
    get: async (partition, key) => entriesOf(partition).get(key),
    async put(partition, key, expectedVersion, value) {
      const entries = entriesOf(partition);
      if ((entries.get(key)?.version ?? 0) !== expectedVersion) return false;
      entries.set(key, { key, version: expectedVersion + 1, value });
      return true;
    },
    async delete(partition, key, expectedVersion) {
      const entries = entriesOf(partition);
      return entries.get(key)?.version === expectedVersion && entries.delete(key);
    },
    partitions: async (prefix) =>
      [...partitions.keys()].filter((name) => name.startsWith(prefix) && entriesOf(name).size > 0),
    async close() {},
  };
}
