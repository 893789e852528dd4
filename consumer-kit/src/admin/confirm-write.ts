import { type Stored, serialize } from "../group/entries.ts";

/**
 * Says whether the store now has this state. A write whose reply was lost is tried again, by us or
 * by the store's driver, and is then refused because the first try was made.
 */
export async function confirmWrite(
  state: object,
  write: Promise<boolean>,
  readBack: () => Promise<Stored<object> | undefined>,
): Promise<boolean> {
  if (await write) return true;
  const stored = await readBack();
  return stored !== undefined && serialize(stored.state) === serialize(state);
}
