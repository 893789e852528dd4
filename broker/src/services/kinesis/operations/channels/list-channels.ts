import { defineOperation } from "../operation.ts";
import { pageByName } from "../shared/paging.ts";
import { passesFilter, readerListing } from "../shared/reader-listing.ts";
import { channelSummary } from "./shared/shapes.ts";

export const listChannels = defineOperation({
  name: "ListChannels",
  rate: { perSecond: 5 },
  input: readerListing,

  handle(input, { account }) {
    const wanted = account.channels.all().filter(({ stream }) => passesFilter(stream, input));
    const page = pageByName("channels", account, wanted, input);
    return { ChannelSummaries: page.items.map(channelSummary), NextToken: page.NextToken };
  },
});
