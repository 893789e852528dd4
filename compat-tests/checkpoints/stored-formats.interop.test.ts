import { readFileSync } from "node:fs";
import { postgresStore } from "millrace/consumer";
import pg from "pg";
import { it, onTestFinished } from "vitest";
import { startPostgres } from "../interop/support/postgres.ts";
import { expectGroupToResume, FORMATS, inFixture } from "./support.ts";

it.for(FORMATS)("a group with checkpoints of %s resumes from PostgreSQL", async (format) => {
  const { connectionString, close } = await startPostgres();
  onTestFinished(close);
  const pool = new pg.Pool({ connectionString });
  await pool.query(readFileSync(inFixture(format, "postgres.sql"), "utf8"));
  await pool.end();

  await expectGroupToResume(await postgresStore({ connectionString }));
});
