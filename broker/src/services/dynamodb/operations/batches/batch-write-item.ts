import { validationError } from "../../../../kernel/errors.ts";
import { list, map, required, union } from "../../../../wire/schema/containers.ts";
import { ConsumedCapacity } from "../../items/capacity.ts";
import { allCollectionMetrics } from "../../items/collections.ts";
import { deleting, plan, putting } from "../../items/writes.ts";
import { checkKey, keyNames } from "../../tables/indexes.ts";
import { sum } from "../../values/sizes.ts";
import { pick } from "../../values/values.ts";
import { defineOperation } from "../operation.ts";
import * as member from "../shared/members.ts";
import { checkCount, checkDistinct, tablesOfBatch } from "./shared.ts";

const MAX_WRITES = 25;
const BOUNDS = { min: 1, max: MAX_WRITES };

const writeRequest = union(
  {
    PutRequest: member.shape({ Item: member.item.Item }),
    DeleteRequest: member.shape({ Key: member.key.Key }),
  },
  () => validationError("A WriteRequest must contain exactly one of PutRequest or DeleteRequest"),
);

export const batchWriteItem = defineOperation({
  name: "BatchWriteItem",
  input: {
    RequestItems: required(map(list(writeRequest, BOUNDS), member.tableNameOrArn, BOUNDS)),
    ...member.writeCosts,
  },
  tables: tablesOfBatch,

  handle(input, { catalogue, caller, store }) {
    const count = sum([...input.RequestItems.values()], ({ length }) => length);
    checkCount(count, MAX_WRITES, "BatchWriteItem");
    const writes = [...input.RequestItems].flatMap(([name, requests]) => {
      const table = catalogue.serving(caller, name);
      return requests.map(({ PutRequest, DeleteRequest }) => {
        if (!PutRequest) return deleting(table, DeleteRequest.Key);
        // A batch words a put's bad key as it does a delete's.
        const { primary } = table.state;
        checkKey(pick(PutRequest.Item, keyNames(primary)), primary);
        return putting(table, PutRequest.Item);
      });
    });
    checkDistinct(writes);

    const capacity = new ConsumedCapacity(input.ReturnConsumedCapacity);
    store.append(() => {
      for (const write of writes) {
        const change = plan(write);
        write.table.apply(change);
        capacity.wrote(write.table, change);
      }
    });
    return {
      ConsumedCapacity: capacity.describeEach(),
      ItemCollectionMetrics:
        input.ReturnItemCollectionMetrics === "SIZE" ? allCollectionMetrics(writes) : undefined,
      UnprocessedItems: {},
    };
  },
});
