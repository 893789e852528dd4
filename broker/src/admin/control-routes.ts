import type { FastifyInstance } from "fastify";
import { type Checks, checkOptions, flag, satisfying, text } from "../../../common/src/options.ts";
import { BrokerError } from "../kernel/errors.ts";
import type { Fault } from "../kernel/faults.ts";
import type { Internals } from "./internals.ts";

type ClockChange = { advanceMs?: number; frozen?: boolean };

const CLOCK_CHANGE: Checks<ClockChange> = {
  advanceMs: satisfying("a number", (value) => typeof value === "number"),
  frozen: flag,
};

/** The clock, faults and reset over HTTP. Each answers with the state that it leaves. */
export function addControlRoutes(app: FastifyInstance, broker: Internals): void {
  const { clock, faults } = broker;
  const clockState = (): object => ({ nowMs: clock.nowMs(), frozen: clock.isFrozen });

  app.get("/_millrace/clock", clockState);
  app.post<{ Body?: ClockChange }>("/_millrace/clock", async ({ body = {} }) => {
    checkOptions("The clock", body, CLOCK_CHANGE, { error: BrokerError });
    const { advanceMs, frozen } = body;
    if (advanceMs === undefined && frozen === undefined) {
      throw new BrokerError('Give "advanceMs", "frozen" or both.');
    }
    if (advanceMs !== undefined) clock.advance(advanceMs);
    if (frozen === true) clock.freeze();
    if (frozen === false) clock.resume();
    await broker.catalogue.buckets.idle();
    return clockState();
  });

  app.get("/_millrace/faults", () => faults.list());
  app.post("/_millrace/faults", ({ body }) => {
    faults.add((body ?? {}) as Fault);
    return faults.list();
  });
  app.delete("/_millrace/faults", () => {
    faults.clear();
    return faults.list();
  });

  app.get("/_millrace/functions", () => broker.functions());
  app.get("/_millrace/tables", () => broker.dynamoDb.tables());

  app.post<{ Body?: { stream?: string } }>("/_millrace/reset", async ({ body = {} }) => {
    checkOptions("A reset", body, { stream: text }, { error: BrokerError });
    await broker.reset(body);
    return {};
  });
}
