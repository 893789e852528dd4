import { defineOperation } from "../operation.ts";
import { pageByName } from "../shared/paging.ts";
import { passesFilter, readerListing } from "../shared/reader-listing.ts";
import { queueSummary } from "./shared/shapes.ts";

export const listQueues = defineOperation({
  name: "ListQueues",
  rate: { perSecond: 5 },
  input: readerListing,

  handle(input, { account }) {
    const wanted = account.queues.all().filter(({ stream }) => passesFilter(stream, input));
    const page = pageByName("queues", account, wanted, input);
    return { NextToken: page.NextToken, QueueSummaries: page.items.map(queueSummary) };
  },
});
