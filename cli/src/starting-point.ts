import { InvalidArgumentError } from "commander";
import type { StartingPoint } from "../../consumer-kit/src/index.ts";
import { durationMs } from "./quantities.ts";

export function startingPoint(text: string): StartingPoint {
  const name = text.toLowerCase().replace("_", "-");
  if (name === "latest" || name === "trim-horizon") return name;
  const date = dateOf(text);
  if (date) return date;
  throw new InvalidArgumentError("Write latest, trim-horizon, 15m or 2027-01-31T09:00:00Z.");
}

/** An age or a time. */
export function moment(text: string): Date {
  const date = dateOf(text);
  if (date) return date;
  throw new InvalidArgumentError("Write an age such as 15m, or a time: 2027-01-31T09:00:00Z.");
}

export function checkTimeRange(from: StartingPoint, to: Date | undefined): void {
  const fromMs = from === "latest" ? Date.now() : Number(from);
  if (to && fromMs > to.getTime()) throw new Error("--from must be earlier than --to.");
}

function dateOf(text: string): Date | undefined {
  if (/^[\d.]+[a-z]+$/i.test(text)) return new Date(Math.max(0, Date.now() - durationMs(text)));
  // `Date` makes something of almost any text, so only the ISO form is let through.
  const day = /^\d{4}-\d\d-\d\d/.exec(text)?.[0];
  if (!day || Number.isNaN(Date.parse(text))) return undefined;
  // It would also take 31 February for a day in March.
  return new Date(day).toJSON()?.startsWith(day) ? new Date(text) : undefined;
}
