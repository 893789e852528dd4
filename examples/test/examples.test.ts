import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it } from "vitest";

const EXAMPLES = join(import.meta.dirname, "..");
const programs = readdirSync(EXAMPLES).filter((name) => name.endsWith(".mjs"));

it("leaves no example unrun", () => {
  // `npm run test:package` runs the Jest suite, in a project that has Jest. shop has a test of its own.
  expect(readdirSync(EXAMPLES).sort()).toEqual([...programs, "jest", "shop", "test"].sort());
});

// Together, since they mostly wait.
it.concurrent.for(programs)("runs %s to a clean end", async (name, context) => {
  const cwd = mkdtempSync(join(tmpdir(), "millrace-"));
  context.onTestFinished(() => rmSync(cwd, { recursive: true }));
  const options = { cwd, signal: context.signal };
  const running = promisify(execFile)(process.execPath, [join(EXAMPLES, name)], options);
  await running;
  context.expect(running.child.exitCode).toBe(0);
});
