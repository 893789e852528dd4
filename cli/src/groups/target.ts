import { withoutPasswords } from "../../../common/src/passwords.ts";
import { StoreError } from "../../../consumer-kit/src/index.ts";
import { clientConfigOf, explained } from "../client/target.ts";
import type { ClientFlags } from "../client-flags.ts";
import type { Opening } from "./store-url.ts";

export interface GroupFlags extends ClientFlags {
  store: string;
  json?: true;
  watch?: number;
}

/** Opens a store, lends it to `work` and closes it. No failure on the way shows a password. */
export async function withStore<Opened extends { close(): Promise<void> }, Result>(
  flags: GroupFlags,
  open: (opening: Opening) => Promise<Opened>,
  work: (store: Opened) => Promise<Result>,
): Promise<Result> {
  let store: Opened | undefined;
  try {
    store = await open({ clientConfig: clientConfigOf(flags) as Opening["clientConfig"] });
    return await work(store);
  } catch (error) {
    const failure = (error instanceof StoreError ? error : explained(error, flags)) as Error;
    // A new error, since a TypeError is printed with all its members.
    throw new Error(withoutPasswords(failure.message || failure.name));
  } finally {
    await store?.close();
  }
}
