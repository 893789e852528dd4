/** Makes a key, a size or a time of a field's value, or throws the reason that it is none. */
import { MAX_PARTITION_KEY_LENGTH, MAX_RECORD_BYTES } from "../../../common/src/limits.ts";
import { quoted } from "../format.ts";
import { TIME_UNITS_MS, type TimeUnit } from "./flags.ts";

/** Of the units, only one can put an epoch time between these years. */
const EARLIEST_MS = Date.UTC(1990, 0);
const LATEST_MS = Date.UTC(2200, 0);
const ISO_TIME =
  /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(?:Z|UTC|([+-]\d\d):?(\d\d)?)?$/i;
/** 120, 120.0 or 1.20E+02. Not 1.000, which may be a thousand. */
const SIZE = /^\d+(\.00?|(\.\d+)?E\+?\d+)?$/i;
/** How a spreadsheet saves an id that is too long for it. */
const ROUNDED_ID = /^\d[.,]\d+E\+\d+$/i;

export function checkedKey(key: string): string {
  const length = key.length > MAX_PARTITION_KEY_LENGTH ? Array.from(key).length : key.length;
  if (length >= 1 && length <= MAX_PARTITION_KEY_LENGTH) return key;
  throw new Error(
    `A partition key has 1 to ${MAX_PARTITION_KEY_LENGTH} characters, not ${length}.`,
  );
}

export function keyOf(value: unknown, field: string): string {
  if (Number.isInteger(value) || typeof value === "boolean") return String(value);
  if (typeof value !== "string") {
    throw new Error(`The field ${quoted(field)} must be a string or a whole number.`);
  }
  if (!ROUNDED_ID.test(value)) return checkedKey(value);
  throw new Error(`The key ${value} is an id that has lost its digits. Save that column as text.`);
}

export function sizeOf(value: unknown, field: string): number {
  const bytes = SIZE.test(String(value)) ? Number(value) : Number.NaN;
  if (Number.isInteger(bytes) && bytes <= MAX_RECORD_BYTES) return bytes;
  throw new Error(
    `The field ${quoted(field)} must be a whole number of bytes, up to 10 MiB, not ${shown(value)}.`,
  );
}

/** A time with no zone is taken as UTC, which keeps the gaps between records. */
export function timeMsOf(value: unknown, unit: TimeUnit | undefined): number {
  const text = String(value);
  const [, day, time, hours = "+00", minutes = "00"] = ISO_TIME.exec(text) ?? [];
  const isoMs = day ? Date.parse(`${day}T${time}${hours}:${minutes}`) : Number.NaN;
  if (!Number.isNaN(isoMs)) return isoMs;
  if (!/^\d+(\.\d+)?$/.test(text)) {
    throw new Error(
      `Write times in ISO 8601, as 2027-01-31T09:00:00Z, or as epoch numbers, not as ${shown(value)}.`,
    );
  }
  if (unit) return Number(text) * TIME_UNITS_MS[unit];
  for (const unitMs of Object.values(TIME_UNITS_MS)) {
    const ms = Number(text) * unitMs;
    if (ms >= EARLIEST_MS && ms <= LATEST_MS) return ms;
  }
  throw new Error(`The time ${text} could be in any unit. Add --time-unit s, ms, us or ns.`);
}

function shown(value: unknown): string {
  return quoted((typeof value === "string" ? value : JSON.stringify(value)).slice(0, 60));
}
