/** A group would wait a whole lease for a worker that was killed, since it cannot know that it is gone. */
import { hostname } from "node:os";
import type { Store } from "../../../consumer-kit/src/index.ts";

/** The entries of a group's roster that stand for one worker. */
const WORKER_ENTRY = /^(?:worker|share)\/(.+)$/;

/** For a store that nobody else can have open. */
export async function removeAllWorkers(store: Store): Promise<void> {
  for (const roster of (await store.partitions?.("roster ")) ?? []) {
    await removeWorkers(store, roster, () => true);
  }
}

/** Those of one group that ran on this machine, in processes that have ended. */
export function removeKilledWorkers(store: Store, streamArn: string, group: string): Promise<void> {
  return removeWorkers(store, `roster ${streamArn} ${group}`, hasEnded);
}

async function removeWorkers(
  store: Store,
  roster: string,
  isGone: (workerId: string) => boolean,
): Promise<void> {
  for (const { key, version, value } of await store.list(roster)) {
    const workerId = key === "leader" ? JSON.parse(value).workerId : WORKER_ENTRY.exec(key)?.[1];
    if (workerId && isGone(workerId)) await store.delete(roster, key, version);
  }
}

/** A worker's id is its host, its process and a random suffix. */
function hasEnded(workerId: string): boolean {
  const [, host, pid] = /^(.*)-(\d+)-\w+$/.exec(workerId) ?? [];
  if (host !== hostname()) return false;
  try {
    return !process.kill(Number(pid), 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}
