import { validationError } from "../../../kernel/errors.ts";
import { list, required, structure } from "../../../wire/schema/containers.ts";
import { Float } from "../../../wire/schema/output.ts";
import { boolean, integer, oneOf, string } from "../../../wire/schema/scalars.ts";
import type { ValueOf } from "../../../wire/schema/schema.ts";
import { periodsOf } from "../periods.ts";
import { checkStatistic, datapointsOf } from "../statistics.ts";
import {
  type Context,
  defineOperation,
  metricMembers,
  metricOf,
  openPageToken,
  pageToken,
  timeRange,
  unit,
} from "./operation.ts";

const MAX_DATAPOINTS = 100_800;

const query = structure({
  Id: required(string({ min: 1, max: 255, pattern: "[a-z][a-zA-Z0-9_]*" })),
  MetricStat: structure({
    Metric: required(structure(metricMembers)),
    Period: required(integer({ min: 1 })),
    Stat: required(string({ max: 255 })),
    Unit: unit,
  }),
  Expression: string(),
  Label: string(),
  ReturnData: boolean(),
  AccountId: string({ min: 1, max: 255 }),
});

type Query = ValueOf<typeof query>;

interface Value {
  readonly timeMs: number;
  readonly value: number;
}

export const getMetricData = defineOperation({
  name: "GetMetricData",
  input: {
    MetricDataQueries: required(list(query, { min: 1, max: 500 })),
    ...timeRange,
    ScanBy: oneOf(["TimestampDescending", "TimestampAscending"]),
    MaxDatapoints: integer({ min: 1 }),
    NextToken: string(),
  },

  handle(input, context) {
    const { MetricDataQueries: queries, NextToken, MaxDatapoints = MAX_DATAPOINTS } = input;
    if (new Set(queries.map(({ Id }) => Id)).size < queries.length) {
      throw validationError("The values for parameter Id in MetricDataQueries are not unique.");
    }
    // Each page covers the same times for every query. A rank is a time, negated if the newest come first.
    const direction = input.ScanBy === "TimestampAscending" ? 1 : -1;
    const rankOf = ({ timeMs }: Value): number => timeMs * direction;
    const firstRank = NextToken ? openPageToken(NextToken) : -Infinity;
    const results = queries.flatMap((each) => {
      const values = valuesOf(each, input, context).filter((value) => rankOf(value) >= firstRank);
      return each.ReturnData === false ? [] : { query: each, values };
    });
    const ranks = Float64Array.from(results.flatMap(({ values }) => values.map(rankOf))).sort();
    const nextRank = rankAfterPage(ranks, Math.min(MaxDatapoints, MAX_DATAPOINTS));

    const MetricDataResults = results.map(({ query: { Id, Label, MetricStat }, values }) => {
      const page = values.filter((value) => rankOf(value) < (nextRank ?? Infinity));
      if (direction < 0) page.reverse();
      return {
        Id,
        Label: Label ?? MetricStat?.Metric.MetricName,
        Timestamps: page.map(({ timeMs }) => new Date(timeMs)),
        Values: page.map(({ value }) => new Float(value)),
        StatusCode: page.length < values.length ? "PartialData" : "Complete",
      };
    });
    const next = nextRank === undefined ? undefined : pageToken(nextRank);
    return { MetricDataResults, NextToken: next, Messages: [] };
  },
});

/** Undefined on the last page. A page has all the values of its first time, however many. */
function rankAfterPage(sorted: Float64Array, size: number): number | undefined {
  return sorted.subarray(size).find((rank) => rank !== sorted[0]);
}

function valuesOf(
  { Id, MetricStat, Expression, AccountId }: Query,
  range: { StartTime: number; EndTime: number },
  { histories, caller, nowMs }: Context,
): Value[] {
  if (Expression !== undefined) {
    throw validationError(
      `Millrace has no metric maths, searches or Metrics Insights, and query ${Id} has an Expression. Use MetricStat.`,
    );
  }
  if (MetricStat === undefined) throw validationError(`Query ${Id} needs a MetricStat.`);
  const { Period, Stat, Unit } = MetricStat;
  const metric = metricOf(MetricStat.Metric);
  checkStatistic(Stat, metric);
  const owner = { accountId: AccountId ?? caller.accountId, region: caller.region };
  const periods = periodsOf(range, Period, nowMs);
  return datapointsOf({ histories, caller: owner }, metric, periods, Unit).flatMap((datapoint) => {
    const value = datapoint.statistic(Stat);
    return value === undefined ? [] : { timeMs: datapoint.timeMs, value };
  });
}
