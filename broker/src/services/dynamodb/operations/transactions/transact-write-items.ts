import { hash } from "node:crypto";
import { MINUTE_MS } from "../../../../../../common/src/time.ts";
import { ServiceError, validationError } from "../../../../kernel/errors.ts";
import { list, required, union } from "../../../../wire/schema/containers.ts";
import { string } from "../../../../wire/schema/scalars.ts";
import { isStructure, type ValueOf } from "../../../../wire/schema/schema.ts";
import { KeyMismatch } from "../../errors.ts";
import { readExpressions } from "../../expressions/request.ts";
import { ConsumedCapacity } from "../../items/capacity.ts";
import { allCollectionMetrics } from "../../items/collections.ts";
import { deleting, keeping, plan, putting, updating, type Write } from "../../items/writes.ts";
import type { Change } from "../../tables/table.ts";
import { sum } from "../../values/sizes.ts";
import { type Context, defineOperation } from "../operation.ts";
import * as member from "../shared/members.ts";
import { ACTION_COUNT, checkDistinct, checkSize, transactionError, tryAll } from "./shared.ts";

const TOKEN_LIFE_MS = 10 * MINUTE_MS;
const ATTRIBUTE_MAPS = ["Item", "Key", "M", "ExpressionAttributeValues"];

const guardedKey = { ...member.key, ...member.guard };

const action = union(
  {
    ConditionCheck: member.shape({ ...guardedKey, ConditionExpression: required(string()) }),
    Put: member.shape({ ...member.item, ...member.guard }),
    Delete: member.shape(guardedKey),
    Update: member.shape({ ...guardedKey, UpdateExpression: required(string()) }),
  },
  () => validationError("TransactItems can only contain one of Check, Put, Update or Delete"),
);
type Action = ValueOf<typeof action>;

const requestOf = (each: Action) => each.ConditionCheck ?? each.Put ?? each.Delete ?? each.Update;

interface Step extends Write {
  plan(): Change;
}

export const transactWriteItems = defineOperation({
  name: "TransactWriteItems",
  input: {
    TransactItems: required(list(action, ACTION_COUNT)),
    ClientRequestToken: string({ min: 1, max: 36 }),
    ...member.writeCosts,
  },
  tables: ({ TransactItems }) => TransactItems.map((each) => requestOf(each).TableName),

  handle(input, context) {
    const { catalogue, clock, store } = context;
    const steps = tryAll(input.TransactItems, KeyMismatch, (each) => readStep(each, context));
    checkDistinct(steps);
    const capacity = new ConsumedCapacity(input.ReturnConsumedCapacity, "transaction");
    const token = tokenOf(input, context);

    if (token && isRepeat(token, context)) {
      for (const { table, key } of steps) capacity.read(table, table.get(key)?.bytes, true);
      return { ConsumedCapacity: capacity.describeEach() };
    }

    const changes = tryAll(steps, ServiceError, (step) => step.plan());
    checkSize(sum(changes, ({ after }) => after?.bytes ?? 0));
    store.append(() => {
      for (const [at, { table }] of steps.entries()) {
        table.apply(changes[at] as Change);
        capacity.wrote(table, changes[at] as Change);
      }
      if (token) catalogue.tokens.add(token.id, token.digest, clock.nowMs(), TOKEN_LIFE_MS);
    });
    return {
      ConsumedCapacity: capacity.describeEach(),
      ItemCollectionMetrics:
        input.ReturnItemCollectionMetrics === "SIZE" ? allCollectionMetrics(steps) : undefined,
    };
  },
});

function readStep(each: Action, { catalogue, caller }: Context): Step {
  const request = requestOf(each);
  const { condition, update } = readExpressions(request);
  const table = catalogue.serving(caller, request.TableName);
  const write =
    "Item" in request
      ? putting(table, request.Item)
      : each.Update
        ? updating(table, request.Key, update)
        : (each.Delete ? deleting : keeping)(table, request.Key);
  return {
    ...write,
    plan: () => plan(write, condition, request.ReturnValuesOnConditionCheckFailure),
  };
}

interface Token {
  readonly id: string;
  /** Of the request that came with it. */
  readonly digest: string;
}

function tokenOf(
  { ClientRequestToken, TransactItems }: { ClientRequestToken?: string; TransactItems: Action[] },
  { caller }: Context,
): Token | undefined {
  if (ClientRequestToken === undefined) return undefined;
  return {
    id: `${caller.accountId} ${caller.region} ${ClientRequestToken}`,
    digest: hash("sha256", JSON.stringify(TransactItems, inNameOrder), "base64"),
  };
}

function isRepeat({ id, digest }: Token, { catalogue, clock }: Context): boolean {
  const known = catalogue.tokens.find(id, clock.nowMs());
  if (known === undefined || known === digest) return known === digest;
  throw transactionError(
    "IdempotentParameterMismatchException",
    "The ClientRequestToken was used for a different request in the last 10 minutes.",
  );
}

/** Some SDKs write a map's entries in another order each time, and that is still the same request. */
function inNameOrder(member: string, value: unknown): unknown {
  const byName = ([a]: [string, unknown], [b]: [string, unknown]): number => (a < b ? -1 : 1);
  if (value instanceof Map) return [...value].sort(byName);
  if (!ATTRIBUTE_MAPS.includes(member) || !isStructure(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(byName));
}
