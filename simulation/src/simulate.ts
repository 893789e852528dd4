import { DAY_MS, SECOND_MS } from "../../common/src/time.ts";
import { EVENTS } from "./events.ts";
import { FAULTS } from "./faults.ts";
import { Fleet } from "./fleet.ts";
import { Violation } from "./model/violation.ts";
import { settle } from "./settle.ts";
import { warmUpSdk } from "./virtual/sdk-config.ts";
import { World } from "./world.ts";

export interface Outcome {
  /** The first thing that went wrong, after which the run ended. */
  readonly failure: unknown;
  /** How often each kind of thing happened. */
  readonly counts: ReadonlyMap<string, number>;
}

/** Runs the kits and the broker through the story that this seed tells. */
export async function simulate(seed: number, onLine?: (line: string) => void): Promise<Outcome> {
  const world = new World(seed, onLine);
  if (world.setup.usesSdk) await warmUpSdk();
  world.trace.note("seed", "draws", JSON.stringify(world.setup));
  const failure = await world.time.run(() => play(new Fleet(world)), 365 * DAY_MS).catch((e) => e);
  await world.broker.close();
  return { failure, counts: world.trace.counts };
}

async function play(fleet: Fleet): Promise<undefined> {
  const { world, writers } = fleet;
  const { time, setup } = world;
  const dice = world.newDice();
  await fleet.operator.create(setup.stream.shards);
  await fleet.sendToEveryKey();
  await time.sleep(SECOND_MS);
  time.skip(setup.headStartMs);

  for (let left = setup.workers; left > 0; left--) fleet.addWorker();
  // A few kinds of event, met again and again, reach corners that an even mix of all would not.
  const kinds = Array.from({ length: dice.between(2, 6) }, () => dice.pick([...EVENTS, ...FAULTS]));
  for (let left = dice.between(4, 10); left > 0; left--) {
    for (const writer of writers) writer.work();
    await time.sleep(dice.between(0, dice.pick([20, 1_000, 4_000])));
    if (dice.chance(0.1)) dice.pick(fleet.workers)?.askToCatchUp();
    await dice.pick(kinds)(fleet, dice);
  }
  await settle(fleet);

  for (const worker of fleet.workers) worker.stop();
  await Promise.all(writers.map((writer) => writer.close()));
  await time.sleep(SECOND_MS);
  if (fleet.isAnyStopping) throw new Violation("Recovery", "an idle worker is slow to stop");
  world.sends.finish();
}
