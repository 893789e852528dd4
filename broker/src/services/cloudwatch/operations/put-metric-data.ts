import { HOUR_MS, SECOND_MS } from "../../../../../common/src/time.ts";
import { countValue, type Dimensions, type Point } from "../../../kernel/metric-history.ts";
import { list, required, structure } from "../../../wire/schema/containers.ts";
import { float, integer, timestamp } from "../../../wire/schema/scalars.ts";
import type { ValueOf } from "../../../wire/schema/schema.ts";
import {
  invalidCombination,
  invalidValue,
  missingParameter,
  mutuallyExclusive,
} from "../errors.ts";
import {
  defineOperation,
  dimensions,
  name,
  namespace,
  TWO_WEEKS_MS,
  UNITS,
  unit,
} from "./operation.ts";

const MAX_DATA = 1_000;
const MAX_VALUES = 150;
const MAX_MAGNITUDE = 2 ** 360;
const MAX_AHEAD_MS = 2 * HOUR_MS;
const FORMS = ["Value", "Values", "StatisticValues"] as const;
/** Shared by all points of a unit, to save memory. */
const UNIT_LISTS = new Map(UNITS.map((each) => [each, [each]]));

const datum = structure({
  MetricName: required(name),
  Dimensions: dimensions,
  Timestamp: timestamp(),
  Value: float(),
  Values: list(float(), { max: MAX_VALUES }),
  Counts: list(float(), { max: MAX_VALUES }),
  StatisticValues: structure({
    SampleCount: required(float()),
    Sum: required(float()),
    Minimum: required(float()),
    Maximum: required(float()),
  }),
  Unit: unit,
  StorageResolution: integer({ min: 1 }),
});

type Datum = ValueOf<typeof datum>;
type Measured = Pick<Point, "statistics" | "values">;

export const putMetricData = defineOperation({
  name: "PutMetricData",
  input: {
    Namespace: required(namespace),
    MetricData: list(datum),
    EntityMetricData: list(structure({ MetricData: list(datum) }), { max: 2 }),
  },

  handle({ Namespace, MetricData = [], EntityMetricData = [] }, { caller, custom, nowMs }) {
    if (Namespace.startsWith("AWS/")) {
      throw invalidValue("The value AWS/ for parameter Namespace is invalid.");
    }
    const lists = [
      { path: "MetricData", data: MetricData },
      ...EntityMetricData.map(({ MetricData: data = [] }, at) => ({
        path: `EntityMetricData.member.${at + 1}.MetricData`,
        data,
      })),
    ];
    const count = lists.reduce((sum, { data }) => sum + data.length, 0);
    if (count === 0) throw missingParameter("MetricData");
    if (count > MAX_DATA) {
      throw invalidValue(
        `The collection MetricData must not have a size greater than ${MAX_DATA}.`,
      );
    }
    // One invalid datum fails the whole call, so none is added until all have been checked.
    const checked = lists.flatMap(({ path, data }) =>
      data.map((each, at) => ({
        names: [copyOf(each.MetricName)],
        dimensions: dimensionsOf(each),
        point: pointOf(each, `${path}.member.${at + 1}`, nowMs),
      })),
    );
    const owner = { accountId: copyOf(caller.accountId), region: copyOf(caller.region) };
    const namespace = copyOf(Namespace);
    for (const { point, ...metric } of checked)
      custom.merge({ owner, namespace, ...metric }, point);
  },
});

/** A string that was cut from a request would keep the whole request in memory. */
function copyOf(text: string): string {
  return Buffer.from(text).toString();
}

function dimensionsOf({ Dimensions = [] }: Datum): Dimensions {
  if (new Set(Dimensions.map(({ Name }) => Name)).size < Dimensions.length) {
    throw invalidValue("No metric may specify the same dimension name twice.");
  }
  return Dimensions.map(({ Name, Value }) => ({ Name: copyOf(Name), Value: copyOf(Value) }));
}

function pointOf(given: Datum, path: string, nowMs: number): Point {
  const { Timestamp = nowMs, StorageResolution = 60, Unit = "None" } = given;
  if (Timestamp < nowMs - TWO_WEEKS_MS || Timestamp > nowMs + MAX_AHEAD_MS) {
    const when =
      Timestamp < nowMs ? "within the past two weeks" : "no more than two hours in the future";
    throw invalidValue(`The parameter ${path}.Timestamp must specify a time ${when}.`);
  }
  if (StorageResolution !== 1 && StorageResolution !== 60) {
    throw invalidValue(`The parameter ${path}.StorageResolution must be 1 or 60.`);
  }
  const [form, another] = FORMS.filter((each) => given[each] !== undefined);
  if (form === undefined) {
    throw invalidCombination(`One of ${FORMS.join(", ")} must be specified in ${path}.`);
  }
  if (another !== undefined) throw mutuallyExclusive(`${path}.${form}`, `${path}.${another}`);
  const { statistics, values } = given.StatisticValues
    ? fromStatistics(given.StatisticValues, `${path}.${form}`)
    : fromValues(given, path, form);
  const timeMs = Timestamp - (Timestamp % (StorageResolution * SECOND_MS));
  return { timeMs, units: UNIT_LISTS.get(Unit) as string[], statistics, values };
}

function fromValues(
  { Value = 0, Values = [Value], Counts }: Datum,
  path: string,
  form: string,
): Measured {
  const counts = Counts ?? Values.map(() => 1);
  if (counts.length !== Values.length) {
    throw invalidValue(
      `The parameters ${path}.Values and ${path}.Counts must be of the same size.`,
    );
  }
  for (const value of Values) checkNumber(value, `${path}.${form}`);
  for (const count of counts) checkNumber(count, `${path}.Counts`, 0);
  const values = new Map<number, number>();
  let [count, sum] = [0, 0];
  for (const [at, value] of Values.entries()) {
    const times = counts[at] as number;
    if (times > 0) countValue(values, value, times);
    count += times;
    sum += value * times;
  }
  return {
    statistics: [count, sum, Math.min(...values.keys()), Math.max(...values.keys())],
    values,
  };
}

function fromStatistics(given: NonNullable<Datum["StatisticValues"]>, path: string): Measured {
  const { SampleCount, Sum, Minimum, Maximum } = given;
  checkNumber(SampleCount, `${path}.SampleCount`, Number.MIN_VALUE);
  checkNumber(Sum, `${path}.Sum`);
  checkNumber(Minimum, `${path}.Minimum`);
  checkNumber(Maximum, `${path}.Maximum`, Minimum);
  const values = Minimum === Maximum ? new Map([[Minimum, SampleCount]]) : undefined;
  return { statistics: [SampleCount, Sum, Minimum, Maximum], values };
}

function checkNumber(value: number, parameter: string, min = -MAX_MAGNITUDE): void {
  if (value >= min && value <= MAX_MAGNITUDE) return;
  throw invalidValue(`The value ${value} for parameter ${parameter} is invalid.`);
}
