import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort } from "../../compat-tests/support/free-port.ts";
import { inProject, newDataFolder } from "./folders.ts";
import { installNpmPeer, installOnce, run } from "./install.ts";
import { WireConnection } from "./wire-client.ts";

export const CLI = inProject("dist/cli.js");
const START_TIMEOUT_MS = 60_000;
const SHARD_LIMIT = "20000";

interface Launch {
  argv: string[];
  env?: Record<string, string>;
  cwd?: string;
}

/** Installs what it needs, and says how to run it on these ports with this folder to itself. */
export type Emulator = (ports: { port: string; spare: string }, folder: string) => Launch;

export const millrace =
  (...flags: string[]): Emulator =>
  ({ port }, folder) => ({
    argv: ["node", CLI, "--port", port, "--data", folder, ...flags],
  });

/** With no delays, limits or logging, and in memory unless the name says otherwise. */
export const PEERS: Record<string, Emulator> = {
  kinesalite: ({ port }) => ({
    argv: [
      "node",
      inProject("node_modules/kinesalite/cli.js"),
      `--port=${port}`,
      "--createStreamMs=0",
      `--shardLimit=${SHARD_LIMIT}`,
    ],
  }),
  "kinesis-local": ({ port, spare }) => ({
    argv: ["node", "main.js"],
    cwd: installNpmPeer("kinesis-local", "0.6.2"),
    env: {
      KINESIS_MOCK_PLAIN_PORT: port,
      KINESIS_MOCK_TLS_PORT: spare,
      CREATE_STREAM_DURATION: "0ms",
      LOG_LEVEL: "ERROR",
      SHARD_LIMIT,
    },
  }),
  moto: ({ port }) => {
    const folder = installOnce("moto-5.2.5", (into) => {
      run("python3", "-m", "venv", into);
      run(join(into, "bin/pip"), "install", "moto==5.2.5", "flask", "flask-cors");
    });
    return { argv: [join(folder, "bin/python"), "-m", "moto.server", "--port", port] };
  },
  ferrokinesis: ({ port }) => ferrokinesis(port),
  "ferrokinesis-disk": ({ port }, folder) => ferrokinesis(port, `--state-dir=${folder}`),
};

function ferrokinesis(port: string, ...flags: string[]): Launch {
  const folder = installOnce("ferrokinesis-0.7.0", (into) =>
    run("cargo", "install", "--locked", "--root", into, "ferrokinesis@0.7.0"),
  );
  return {
    argv: [
      join(folder, "bin/ferrokinesis"),
      `--port=${port}`,
      "--create-stream-ms=0",
      "--delete-stream-ms=0",
      `--shard-limit=${SHARD_LIMIT}`,
      "--log-level=off",
      ...flags,
    ],
  };
}

/** Node's HTTP server reading each request and answering a constant. */
export const bareNode: Emulator = ({ port }) => ({
  argv: ["node", inProject("bench/support/bare-server.mjs"), port],
});

export function install(emulator: Emulator): void {
  emulator({ port: "", spare: "" }, "");
}

export interface Running {
  readonly port: number;
  readonly folder: string;
  readonly child: ChildProcess;
  /** From starting the process to its first good answer. */
  readonly startMs: number;
  stop(): Promise<void>;
}

export async function launch(emulator: Emulator, isUp = answers): Promise<Running> {
  const folder = newDataFolder();
  const [port = 0, spare] = await Promise.all([freePort(), freePort()]);
  const { argv, env, cwd } = emulator({ port: `${port}`, spare: `${spare}` }, folder);
  const [command = "", ...args] = argv;

  const startedMs = performance.now();
  const child = spawn(command === "node" ? process.execPath : command, args, {
    cwd,
    env: { PATH: process.env.PATH, AWS_EC2_METADATA_DISABLED: "true", ...env },
    stdio: "ignore",
  });
  const exited = once(child, "exit");
  const stop = async (): Promise<void> => {
    child.kill("SIGKILL");
    await exited;
    rmSync(folder, { recursive: true });
  };
  while (!(await isUp(port))) {
    if (child.exitCode !== null || performance.now() - startedMs > START_TIMEOUT_MS) {
      await stop();
      throw new Error(`${argv.join(" ")} did not start`);
    }
    await sleep(1);
  }
  return { port, folder, child, startMs: performance.now() - startedMs, stop };
}

function answers(port: number): Promise<boolean> {
  const connection = new WireConnection(port);
  return connection
    .call("ListStreams", {})
    .then(
      () => true,
      () => false,
    )
    .finally(() => connection.close());
}
