import { findChannel } from "../../accounts/resource-lookup.ts";
import { defineOperation } from "../operation.ts";
import { channelReference } from "./shared/members.ts";

export const deleteChannel = defineOperation({
  name: "DeleteChannel",
  rate: { perSecond: 5 },
  input: channelReference,

  async handle({ ChannelARN }, call) {
    // By the broker's clock, what is due has been delivered already, so it must not be lost here.
    await call.catalogue.buckets.idle();
    findChannel(call, ChannelARN).delete();
  },
});
