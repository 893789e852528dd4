import { HOUR_MS, SECOND_MS } from "../../common/src/time.ts";
import type { Worker } from "./actors/worker.ts";
import type { Dice } from "./dice.ts";
import type { Fleet } from "./fleet.ts";
import { Violation } from "./model/violation.ts";
import { formatMs } from "./trace.ts";
import { listOpenShards } from "./wiretap.ts";
import type { World } from "./world.ts";

const LOOK_INTERVAL_MS = 250;

/** A realistic broker crosses an hour without records in six pages, and gives five a second. */
const CROSSING_MS_PER_HOUR = 1_250;

/** How long the kits may take to catch up once faults have stopped. */
function recoveryLimitMs({ setup, group }: World): number {
  const unreadHours = setup.broker.realistic ? group.mostUnreadMs / HOUR_MS : 0;
  return 6 * setup.consumer.leaseMs + 30 * SECOND_MS + unreadHours * CROSSING_MS_PER_HOUR;
}

/** Waits for the faults to end, and holds the kits to catching up with all that was written. */
export async function settle(fleet: Fleet): Promise<void> {
  const { time, trace, group, setup, stream, trouble } = fleet.world;
  for (const writer of fleet.writers) writer.rest();
  while (fleet.operator.pendingChanges > 0 || trouble.hasBeenSince(time.nowMs)) {
    await time.sleep(LOOK_INTERVAL_MS);
  }
  trace.note("everything", "is calm");
  fleet.world.isCalm = true;
  await fleet.sendToEveryKey();

  const calmSinceMs = time.nowMs;
  for (let left = await whatIsLeft(fleet); left; left = await whatIsLeft(fleet)) {
    const limitMs = recoveryLimitMs(fleet.world);
    if (time.nowMs - calmSinceMs > limitMs) {
      const isLost = group.owed().some((copy) => stream.isGone(copy));
      throw new Violation(
        isLost ? "No silent loss" : "Recovery",
        `after ${formatMs(limitMs)} of calm, ${left}`,
      );
    }
    supervise(fleet);
    await time.sleep(LOOK_INTERVAL_MS);
  }
  trace.note("everything", "is caught up", `after ${formatMs(time.nowMs - calmSinceMs)}`);
  await time.sleep(setup.consumer.leaseMs / 2);
  group.settled();
  fleet.world.isCalm = false;
}

/** In a calm, one worker dies or loses Kinesis for good, and the others must take its shards. */
export async function failover(fleet: Fleet, dice: Dice): Promise<void> {
  const { time, trace, setup } = fleet.world;
  while (fleet.workers.length < 2) fleet.addWorker();
  await settle(fleet);
  const [victim, ...others] = fleet.workers;
  if (!victim || !others.some(({ state }) => state === "running")) return;
  // A worker that has lost a shard by stalling may have asked for a longer term.
  const isKilled = dice.chance(0.5) && !victim.hasLostAShard;
  const wanted = shardsHeldBy([victim]);
  const limitMs = (isKilled ? 1.5 : 4) * setup.consumer.leaseMs;
  const sinceMs = time.nowMs;
  if (isKilled) victim.kill();
  else {
    trace.note(victim.name, "is cut off from Kinesis");
    victim.machine.link.outage = dice.pick(["silent", "ECONNREFUSED"]);
  }
  while (wanted.some((shardId) => !shardsHeldBy(others).includes(shardId))) {
    if (time.nowMs - sinceMs > limitMs) {
      throw new Violation(
        "Recovery",
        `nobody has taken over from ${victim.name} in ${formatMs(limitMs)}`,
      );
    }
    await time.sleep(LOOK_INTERVAL_MS);
  }
  trace.note(victim.name, "has been relieved", `after ${formatMs(time.nowMs - sinceMs)}`);
  victim.machine.link.outage = undefined;
}

function shardsHeldBy(workers: readonly Worker[]): string[] {
  return workers.flatMap(({ consumer }) => consumer.stats().shards.map(({ shardId }) => shardId));
}

/** As whoever runs the group would: keeps a worker going, and resumes the shards that halted. */
function supervise(fleet: Fleet): void {
  if (fleet.workers.length === 0) fleet.addWorker();
  for (const { consumer, process } of fleet.workers) {
    for (const { shardId, state } of consumer.stats().shards) {
      if (state === "halted") process.defer(() => consumer.resume(shardId));
    }
  }
}

async function whatIsLeft(fleet: Fleet): Promise<string | undefined> {
  const { broker, group } = fleet.world;
  const writer = fleet.writers.find(({ unsettledSends }) => unsettledSends > 0);
  if (writer) return `${writer.name} has ${writer.unsettledSends} sends unsettled`;
  const owed = group.owed().map(({ record, shardId }) => `${record.name} in ${shardId}`);
  if (owed.length > 0) return `${owed.length} records are not done: ${owed.slice(0, 5).join(", ")}`;
  if (fleet.isAnyStopping) return "a worker has yet to stop";
  if (!group.hasStarted) return "no worker is ready";
  const waiting = fleet.workers.find(({ catchUps }) => catchUps > 0);
  if (waiting) return `${waiting.name} still waits in caughtUp()`;

  const held = fleet.workers.flatMap(({ consumer }) => consumer.stats().shards);
  const lagging = held.find(({ lagMs }) => lagMs !== 0);
  if (lagging) return `${lagging.shardId} has a lag of ${lagging.lagMs}`;
  const open = (await listOpenShards(broker.client)).map(({ ShardId }) => ShardId);
  const heldIds = shardsHeldBy(fleet.workers).sort();
  return `${open}` === `${heldIds}` ? undefined : `the workers hold ${heldIds}, not ${open}`;
}
