import { HASH_SPACE, type HashRange } from "../../../../common/src/hash-key.ts";
import { firstWhere } from "../../../../common/src/search.ts";
import { type Demand, exceeds, loadOf } from "./demand.ts";
import type { Part, PositionedKey } from "./key-space.ts";

const BALANCE_STEPS = 1_000;
/** Wider than any error in rounding a hash key to a number, and too narrow to hold traffic. */
const MARGIN = 2 ** 80;

/** The two things that add up along the hash space, each against its nearest limit. */
interface Loads {
  readonly records: number;
  readonly bytes: number;
}

/**
 * The fewest hash keys at which to split the range so that no part has more than `maxLoad`, placed
 * to balance the parts. A key that is heavier than that gets a part of its own.
 */
export function splitPoints(
  range: HashRange,
  keys: readonly PositionedKey[],
  demand: Demand,
  maxLoad: number,
): bigint[] {
  const perPart = loadsOf({ share: 1, bytes: 1 }, demand);
  const unique = loadsOf(demand.space.unique, demand);
  const cutsAt = (step: number, most = Number.POSITIVE_INFINITY): number[] =>
    cuts(range, keys, { perPart, unique }, (maxLoad * step) / BALANCE_STEPS, most);
  const fewest = cutsAt(BALANCE_STEPS);
  const isEnough = (step: number): boolean => cutsAt(step, fewest.length).length <= fewest.length;
  // Many parts are seldom out of balance, and one try shows it.
  if (!isEnough(BALANCE_STEPS - 1)) return fewest.map(BigInt);
  return cutsAt(firstWhere(1, BALANCE_STEPS - 1, isEnough)).map(BigInt);
}

function loadsOf({ share, bytes }: Part, demand: Demand): Loads {
  return {
    records: loadOf({ share, bytes: 0 }, demand),
    bytes: loadOf({ share: 0, bytes }, demand),
  };
}

/** Fills each part from the low end. Gives up once it has found more than `most`. */
function cuts(
  range: HashRange,
  keys: readonly PositionedKey[],
  { perPart, unique }: { perPart: Loads; unique: Loads },
  maxLoad: number,
  most: number,
): number[] {
  const space = Number(HASH_SPACE);
  const hasUnique = unique.records + unique.bytes > 0;
  const found: number[] = [];
  let at = Number(range.start);
  let [records, bytes] = [0, 0];
  const isOver = (moreRecords: number, moreBytes: number): boolean =>
    exceeds(Math.max(records + moreRecords, bytes + moreBytes), maxLoad);
  const cutAt = (position: number): void => {
    found.push(Math.ceil(position));
    [records, bytes] = [0, 0];
  };
  const addUniqueUpTo = (position: number): void => {
    while (hasUnique && position - at > MARGIN && found.length <= most) {
      const width = (position - at) / space;
      if (!isOver(unique.records * width, unique.bytes * width)) {
        records += unique.records * width;
        bytes += unique.bytes * width;
        break;
      }
      const room = Math.min((maxLoad - records) / unique.records, (maxLoad - bytes) / unique.bytes);
      at += Math.max(MARGIN, room * space);
      cutAt(at);
    }
  };

  for (const { position, share, bytes: keyBytes } of keys) {
    addUniqueUpTo(position);
    if (found.length > most) return found;
    const isParted = position - at > 2 * MARGIN && records + bytes > 0;
    if (isParted && isOver(share * perPart.records, keyBytes * perPart.bytes)) {
      cutAt(hasUnique ? position - MARGIN : (at + position) / 2);
    }
    records += share * perPart.records;
    bytes += keyBytes * perPart.bytes;
    at = Math.max(at, position);
  }
  addUniqueUpTo(Number(range.end));
  return found;
}
