import { list, required } from "../../../../wire/schema/containers.ts";
import { KeyMismatch } from "../../errors.ts";
import { project } from "../../expressions/paths.ts";
import { readExpressions } from "../../expressions/request.ts";
import { ConsumedCapacity } from "../../items/capacity.ts";
import { itemOutput, storedOutput } from "../../items/output.ts";
import { defineOperation } from "../operation.ts";
import * as member from "../shared/members.ts";
import { ACTION_COUNT, checkDistinct, checkSize, tryAll } from "./shared.ts";

const get = member.shape({ ...member.key, ...member.projection });

export const transactGetItems = defineOperation({
  name: "TransactGetItems",
  input: {
    TransactItems: required(list(member.shape({ Get: required(get) }), ACTION_COUNT)),
    ...member.capacity,
  },
  tables: ({ TransactItems }) => TransactItems.map(({ Get }) => Get.TableName),

  handle({ TransactItems, ReturnConsumedCapacity }, { catalogue, caller }) {
    const reads = tryAll(TransactItems, KeyMismatch, ({ Get }) => {
      const { projection } = readExpressions(Get);
      const table = catalogue.serving(caller, Get.TableName);
      return { table, key: table.keyOf(Get.Key), projection };
    });
    checkDistinct(reads);

    const capacity = new ConsumedCapacity(ReturnConsumedCapacity, "transaction");
    let bytes = 0;
    const Responses = reads.map(({ table, key, projection }) => {
      const stored = table.get(key);
      bytes += stored?.bytes ?? 0;
      checkSize(bytes);
      capacity.read(table, stored?.bytes, true);
      if (!stored || !projection) return { Item: stored && storedOutput(stored) };
      // Unlike GetItem, this gives no item when the projection finds nothing.
      const found = project(stored.item, projection);
      return { Item: Object.keys(found).length > 0 ? itemOutput(found) : undefined };
    });
    return { ConsumedCapacity: capacity.describeEach(), Responses };
  },
});
