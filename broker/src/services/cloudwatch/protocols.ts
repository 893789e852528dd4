import { gunzipped, MAX_GUNZIPPED_BYTES } from "../../../../common/src/gzip.ts";
import { MIB } from "../../../../common/src/limits.ts";
import { serializationError } from "../../kernel/errors.ts";
import { jsonCodec } from "../../wire/encodings/json.ts";
import type { RequestHead } from "../../wire/message.ts";
import type { Protocol } from "../../wire/protocols/protocol.ts";
import { queryProtocol } from "../../wire/protocols/query.ts";
import { rpcV2CborProtocol } from "../../wire/protocols/rpc-v2-cbor.ts";
import { targetedProtocol } from "../../wire/protocols/targeted.ts";
import { queryCode } from "./errors.ts";

const SHAPES = "com.amazonaws.cloudwatch";

export const PROTOCOLS = [
  withGzip(queryProtocol("http://monitoring.amazonaws.com/doc/2010-08-01/", queryCode)),
  withGzip(
    targetedProtocol({
      codec: jsonCodec("1.0"),
      prefix: "GraniteServiceVersion20100801.",
      qualify: (type) => `${SHAPES}#${type}`,
      queryCode,
    }),
  ),
  withGzip(rpcV2CborProtocol(SHAPES, queryCode)),
] as const;

/** The SDKs compress a PutMetricData call of over 10 KiB. */
function withGzip(protocol: Protocol): Protocol {
  return {
    ...protocol,
    operationName: (request, body) =>
      protocol.operationName(request, body && unpacked(request, body)),
    decode(body, request) {
      const plain = unpacked(request, body);
      if (plain !== undefined) return protocol.decode(plain, request);
      throw serializationError(
        `The body is not gzip, or unpacks to over ${MAX_GUNZIPPED_BYTES / MIB} MiB.`,
      );
    },
  };
}

function unpacked({ headers }: RequestHead, body: Buffer): Buffer | undefined {
  return headers["content-encoding"] === "gzip" ? gunzipped(body) : body;
}
