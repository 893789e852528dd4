import { StoreError, TransactionEndedError } from "../errors.ts";
import { Limiter } from "../support/limiter.ts";
import type { FencedWrite, Transactions } from "./store.ts";

/** What a pg pool and a pg client have in common, spelled out so that pg's types are not needed. */
export interface PostgresTransaction {
  query(text: string, values?: unknown[]): Promise<{ rows: unknown[]; rowCount: number | null }>;
}

export interface PooledClient extends PostgresTransaction {
  release(destroy?: boolean): void;
  on(event: "error", listener: (error: Error) => void): unknown;
  off(event: "error", listener: (error: Error) => void): unknown;
}

/** SQLSTATEs for a deferred constraint or trigger, and for a failed statement that the work hid. */
const WORK_FAULT = /^(22|23|P0|25P02)/;
const IDLE_TOO_LONG = "25P03";

/** A local setting lasts as long as its transaction, so it tells ours from none and from another. */
const MARK_OURS = "SET LOCAL millrace.in_transaction = 'yes'";
const IS_OURS = "current_setting('millrace.in_transaction', true) = 'yes'";

/** `update` is the store's conditional write, and ends with its condition. */
export function postgresTransactions(
  connect: () => Promise<PooledClient>,
  maxConnections: number,
  update: string,
): Transactions<PostgresTransaction> {
  const connections = new Limiter(maxConnections);
  return {
    isSynchronous: false,
    commit: (write, work) =>
      connections.run(async () => {
        const { signal } = write;
        if (signal.aborted) throw new StoreError(signal.reason);
        const client = await connect().catch(asStoreFailure);
        let isReleased = false;
        const release = (destroy: boolean): void => {
          if (!isReleased) client.release(destroy);
          isReleased = true;
        };
        // Closing the connection rolls back, and leaves work that runs on with nothing to write to.
        const giveUp = (): void => release(true);
        let breakage: Error | undefined;
        const noteBroken = (error: Error): void => {
          breakage ??= error;
        };
        client.on("error", noteBroken);
        signal.addEventListener("abort", giveUp);
        try {
          const isCommitted = await run(client, update, write, work, () => breakage);
          client.off("error", noteBroken);
          release(false);
          return isCommitted;
        } finally {
          signal.removeEventListener("abort", giveUp);
          giveUp();
        }
      }),
  };
}

async function run(
  client: PooledClient,
  update: string,
  { partition, key, expectedVersion, value, idleTimeoutMs }: FencedWrite,
  work: (tx: PostgresTransaction) => unknown,
  breakage: () => Error | undefined,
): Promise<boolean> {
  const begin = `BEGIN; ${MARK_OURS}; SET LOCAL idle_in_transaction_session_timeout = ${Math.ceil(idleTimeoutMs)}`;
  await client.query(begin).catch(asStoreFailure);
  try {
    await work(client);
  } catch (error) {
    if (isServersFault(error, breakage())) asStoreFailure(error);
    throw error;
  }
  try {
    // Last, so that the lease's row is not locked against a new owner while the work runs.
    const values = [partition, key, expectedVersion, value];
    const { rowCount } = await client.query(`${update} AND ${IS_OURS}`, values);
    if (rowCount === 0 && (await client.query(`SELECT 1 WHERE ${IS_OURS}`)).rowCount === 0) {
      throw new TransactionEndedError();
    }
    await client.query(rowCount === 1 ? "COMMIT" : "ROLLBACK");
    return rowCount === 1;
  } catch (error) {
    if (error instanceof TransactionEndedError) throw error;
    if (WORK_FAULT.test(`${(error as { code?: string }).code}`)) throw error;
    return asStoreFailure(error);
  }
}

/** A session lost as in a fail-over is no fault of the record's. One that the work left idle is. */
function isServersFault(error: unknown, breakage: Error | undefined): boolean {
  const isFatal = (error as { severity?: string })?.severity === "FATAL";
  const cause = isFatal ? error : breakage;
  return cause !== undefined && (cause as { code?: string }).code !== IDLE_TOO_LONG;
}

function asStoreFailure(error: unknown): never {
  throw new StoreError(error);
}
