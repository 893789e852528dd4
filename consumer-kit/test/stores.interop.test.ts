import { dynamoDbStore, postgresStore } from "millrace/consumer";
import pg from "pg";
import { afterAll, describe, expect, it, onTestFinished } from "vitest";
import { startDynamoDb } from "../../compat-tests/interop/support/dynamodb.ts";
import { startPostgres } from "../../compat-tests/interop/support/postgres.ts";
import { latch, numbered, range, until } from "./harness.ts";
import { describeStoreContract } from "./store-contract.ts";
import {
  describeTransactions,
  describeTransactionsUnderKills,
  setUpEffects,
} from "./transaction-suite.ts";

const postgres = await startPostgres();
const dynamoDb = await startDynamoDb().catch(async (error) => {
  await postgres.close();
  throw error;
});
afterAll(() => Promise.all([postgres.close(), dynamoDb.close()]));
const { connectionString } = postgres;
const { clientConfig } = dynamoDb;

describeStoreContract("PostgreSQL", () => postgresStore({ connectionString }));
describeStoreContract("DynamoDB (moto)", () => dynamoDbStore({ table: "leases", clientConfig }));

describeTransactions("PostgreSQL", connectionString);
describeTransactionsUnderKills("PostgreSQL", connectionString);

describe("the PostgreSQL store", () => {
  function connect() {
    const pool = new pg.Pool({ connectionString, max: 1 });
    onTestFinished(() => pool.end());
    return pool;
  }

  it("borrows a pool without ending it, and quotes its table's name", async () => {
    const pool = connect();
    await pool.query("CREATE SCHEMA app");
    const store = await postgresStore({ pool, table: 'app.Odd "name"' });
    await store.put("p", "k", 0, "v");
    await store.close();
    expect((await pool.query('SELECT value FROM app."Odd ""name"""')).rows).toEqual([
      { value: "v" },
    ]);
  });

  it("keeps the writes of a call that timed out from reaching any transaction", async () => {
    const { put, run, write, effects } = await setUpEffects("PostgreSQL", connectionString);
    await put(numbered(1));
    const retried = latch();
    const calls = [];
    const consumer = run({
      handlerTimeoutMs: 1_000,
      eachTransaction(records, { tx }) {
        if (calls.length > 0) retried.open();
        calls.push(retried.then(() => write(tx, records)));
        return calls.at(-1);
      },
    });
    await consumer.caughtUp();
    await consumer.stop();
    await expect(calls[0]).rejects.toThrow(/not queryable/);
    expect(await effects()).toEqual([0]);
  });

  it("counts a failed statement against the record, though the handler hid it", async () => {
    const { put, run } = await setUpEffects("PostgreSQL", connectionString);
    await put(numbered(1));
    const eachTransaction = (_, { tx }) => tx.query("SELECT 1 / 0").catch(() => {});
    await expect(run({ maxRetries: 0, eachTransaction }).running).rejects.toThrow(
      /halted .*aborted/,
    );
  });

  it.each([
    ["the server ends", (tx) => tx.query("SELECT pg_terminate_backend(pg_backend_pid())")],
    ["breaks", (tx) => Promise.all([tx.query("SELECT 1"), tx.connection.stream.destroy()])],
  ])("does not blame the record for a connection that %s under its handler", async (_, cut) => {
    const { put, run, write, effects } = await setUpEffects("PostgreSQL", connectionString);
    await put(numbered(1));
    let calls = 0;
    const consumer = run({
      maxRetries: 0,
      eachTransaction: (records, { tx }) => (calls++ === 0 ? cut(tx) : write(tx, records)),
      deadLetter() {},
    });
    await consumer.caughtUp();
    await consumer.stop();
    expect(await effects()).toEqual([0]);
  });

  it("blames the record for a call that fails after idling until the server ended it", async () => {
    const { put, run } = await setUpEffects("PostgreSQL", connectionString);
    await put(numbered(1));
    let calls = 0;
    async function eachTransaction(_, { tx }) {
      if (calls++ > 0) return;
      await tx.query("SET LOCAL idle_in_transaction_session_timeout = 1");
      await new Promise((resolve) => tx.once("end", resolve));
      throw new Error("gave up");
    }
    const dead = [];
    const deadLetter = ({ error }) => dead.push(error.message);
    const consumer = run({ maxRetries: 0, eachTransaction, deadLetter });
    await consumer.caughtUp();
    await consumer.stop();
    expect(dead).toEqual(["gave up"]);
  });

  it("leaves connections of a borrowed pool for heartbeats", async () => {
    const { put, run, write, effects } = await setUpEffects("PostgreSQL", connectionString, {
      shards: 6,
    });
    await put(numbered(60, { keys: 60 }));
    const pool = new pg.Pool({ connectionString, max: 4 });
    const counts = { open: 0, most: 0 };
    async function eachTransaction(records, { tx }) {
      counts.most = Math.max(counts.most, ++counts.open);
      await tx.query("SELECT pg_sleep(0.2)");
      await write(tx, records);
      counts.open--;
    }
    const consumer = run({ eachTransaction }, { store: await postgresStore({ pool }) });
    await consumer.caughtUp();
    await consumer.stop();
    await pool.end();
    expect(counts.most).toBe(2);
    expect(await effects()).toEqual(range(0, 60));
  });

  it("outlives the loss of its connections", async () => {
    const store = await postgresStore({ connectionString });
    onTestFinished(() => store.close());
    await store.put("lost", "k", 0, "v");
    const { rowCount } = await connect().query(
      "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'postgres' AND pid <> pg_backend_pid()",
    );
    expect(rowCount).toBeGreaterThan(0);
    expect(await until(() => store.get("lost", "k").catch(() => undefined))).toMatchObject({
      value: "v",
    });
  });
});
