import { jsonCodec } from "../../wire/encodings/json.ts";

/** One valid item can need 400,000 JSON values, far more than any call to Kinesis does. */
export const CODEC = jsonCodec("1.0", 1_000_000);
