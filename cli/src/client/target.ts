import type { KinesisClientConfig } from "@aws-sdk/client-kinesis";
import { Connection } from "../../../common/src/client/connection.ts";
import type { ClientFlags } from "../client-flags.ts";
import { isRefused, noBroker } from "./no-broker.ts";

const DEFAULT_REGION = "us-east-1";

// The SDK's notice about old Node versions is for those who chose the SDK, not for our users.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";

/**
 * Without `--aws`, every setting that the SDK would look up in the environment, a profile or the
 * metadata service is given here, so that none of them can steer a command to a real account.
 */
export function clientConfigOf({ endpoint, region, aws }: ClientFlags): KinesisClientConfig {
  if (aws) return { region };
  return {
    endpoint,
    region: region ?? DEFAULT_REGION,
    credentials: { accessKeyId: "local", secretAccessKey: "local" },
    authSchemePreference: ["sigv4"],
    defaultsMode: "legacy",
    retryMode: "standard",
    useDualstackEndpoint: false,
    useFipsEndpoint: false,
    // The console tells readers apart by this.
    userAgentAppId: "millrace-command",
  };
}

/** Lends a connection to `work`, and words a failure to connect as one clear line. */
export async function withConnection<Result>(
  flags: ClientFlags,
  work: (connection: Connection) => Promise<Result>,
): Promise<Result> {
  const connection = new Connection({ clientConfig: clientConfigOf(flags) });
  try {
    return await work(connection);
  } catch (error) {
    throw explained(error, flags);
  } finally {
    connection.close();
  }
}

export function explained(error: unknown, { endpoint, aws }: ClientFlags): unknown {
  return !aws && isRefused(error) ? noBroker(endpoint, error) : error;
}
