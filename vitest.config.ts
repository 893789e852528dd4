import { defineConfig } from "vitest/config";

export const ENV = {
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
};

const QUICK = {
  include: ["**/*.test.ts"],
  exclude: ["**/node_modules/**", "**/.cache/**", "**/*.{slow,interop}.test.ts"],
  // Only the one mode that is made for it may see an endpoint from outside.
  env: { ...ENV, MILLRACE_TEST_ENDPOINT: "" },
  // Much of the time is spent waiting, so the default of one core fewer only slows the run.
  maxWorkers: "100%",
  testTimeout: 60_000,
  hookTimeout: 60_000,
  restoreMocks: true,
  unstubEnvs: true,
  // Tests run the built package as Node loads it, not a transformed copy.
  server: { deps: { external: [/\/dist\//] } },
};

/** These replace `Date.now` before the broker loads, so each needs a process of its own. */
const ISOLATED = ["compat-tests/{sequence-numbers,system-clock}.test.ts"];

/** Loading the SDK afresh for every file would be a quarter of the run, so the rest share it. */
const QUICK_PROJECTS = [
  { test: { ...QUICK, name: "shared", isolate: false, exclude: [...QUICK.exclude, ...ISOLATED] } },
  { test: { ...QUICK, name: "isolated", include: ISOLATED } },
];

/** Fuzzing, kills, fleets and whatever else starts many processes. */
const SLOW = {
  ...QUICK,
  include: ["**/*.slow.test.ts"],
  exclude: ["**/node_modules/**", "**/.cache/**"],
  testTimeout: 240_000,
  hookTimeout: 240_000,
};

/** The long run of one slow file. */
const KILLS = {
  ...SLOW,
  include: ["compat-tests/durability/kills.slow.test.ts"],
  env: { ...SLOW.env, MILLRACE_KILLS: "200" },
};

/** Other people's clients, servers and browsers. */
const INTEROP = {
  ...SLOW,
  include: ["**/*.interop.test.ts"],
  globalSetup: "compat-tests/interop/support/environment.ts",
  // Most of the time goes to waiting on other programs' timers.
  maxWorkers: 3,
};

/** The cases that need none of the emulator's controls, against MILLRACE_TEST_ENDPOINT. */
const OUTSIDE = {
  ...QUICK,
  include: [
    "compat-tests/{consumers,reading,resharding,settings,shard-listing,streams,validation,writing}.test.ts",
  ],
  env: ENV,
  // The cases share one account, and the name of their stream.
  maxWorkers: 1,
  testTimeout: 600_000,
  hookTimeout: 600_000,
};

export default defineConfig(({ mode }) => {
  if (mode === "outside" && !process.env.MILLRACE_TEST_ENDPOINT) {
    throw new Error("Set MILLRACE_TEST_ENDPOINT to the Kinesis that the cases are to run against.");
  }
  const tier = { slow: SLOW, kills: KILLS, interop: INTEROP, outside: OUTSIDE }[mode];
  return { test: tier ?? { projects: QUICK_PROJECTS } };
});
