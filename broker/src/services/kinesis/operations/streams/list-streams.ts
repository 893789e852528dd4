import { invalidArgument } from "../../../../kernel/errors.ts";
import { defineOperation } from "../operation.ts";
import { name, nextToken, pageSize } from "../shared/members.ts";
import { pageByName } from "../shared/paging.ts";
import { streamSummary } from "../shared/stream-shapes.ts";

export const listStreams = defineOperation({
  name: "ListStreams",
  rate: { perSecond: 5 },
  input: { Limit: pageSize, NextToken: nextToken, ExclusiveStartStreamName: name },

  handle({ Limit, NextToken, ExclusiveStartStreamName }, { account }) {
    if (NextToken !== undefined && ExclusiveStartStreamName !== undefined) {
      throw invalidArgument("ExclusiveStartStreamName and NextToken cannot be provided together.");
    }
    const page = pageByName("streams", account, account.streams.all(), {
      NextToken,
      MaxResults: Limit,
      after: ExclusiveStartStreamName,
    });
    return {
      HasMoreStreams: page.NextToken !== undefined,
      NextToken: page.NextToken,
      StreamNames: page.items.map((stream) => stream.name),
      StreamSummaries: page.items.map(streamSummary),
    };
  },
});
