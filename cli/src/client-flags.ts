import { type Command, InvalidArgumentError, Option } from "commander";
import { isAwsHost } from "../../common/src/aws-host.ts";

const DEFAULT_ENDPOINT = "http://127.0.0.1:4567";

export interface ClientFlags {
  endpoint: string;
  region?: string;
  aws?: true;
}

/** The flags of every command that calls Kinesis. `client/target.ts` turns them into a client. */
export function addClientFlags(command: Command): Command {
  const aws = new Option("--aws", "talk to a real account, found as the AWS SDK finds it");
  return addLocalClientFlags(command).addOption(aws.conflicts("endpoint"));
}

/** For a command that only a Millrace broker can serve. */
export function addLocalClientFlags(command: Command): Command {
  const help = "the stream's region (default: that of its ARN, or us-east-1)";
  return addEndpointFlag(command)
    .option("--region <region>", help)
    .hook("preAction", takeRegionFromArn);
}

/** Kinesis refuses an ARN of any region but the client's. */
function takeRegionFromArn(command: Command): void {
  const region = /^arn:[^:]*:kinesis:([a-z\d-]+):/.exec(command.args[0] ?? "")?.[1];
  if (region && !command.getOptionValue("region")) command.setOptionValue("region", region);
}

export function addEndpointFlag(command: Command): Command {
  return command.addOption(
    new Option("--endpoint <url>", "the broker to talk to")
      .env("MILLRACE_ENDPOINT")
      .default(DEFAULT_ENDPOINT)
      .argParser(endpoint),
  );
}

/** What to add to a suggested command so that it reaches the same place. */
export function targetFlagsOf({ endpoint, region, aws }: ClientFlags): string {
  const place = aws ? " --aws" : endpoint === DEFAULT_ENDPOINT ? "" : ` --endpoint ${endpoint}`;
  return region === undefined ? place : `${place} --region ${region}`;
}

function endpoint(text: string): string {
  const url = URL.parse(text);
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new InvalidArgumentError(`Write it as a URL, such as ${DEFAULT_ENDPOINT}.`);
  }
  if (isAwsHost(url.hostname)) {
    throw new InvalidArgumentError("That is AWS itself. To reach a real account, use --aws.");
  }
  return url.href.replace(/\/$/, "");
}
