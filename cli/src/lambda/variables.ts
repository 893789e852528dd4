import { localAwsEnvironment } from "../local-aws.ts";

export interface FunctionSettings {
  readonly name: string;
  readonly region: string;
  readonly memoryMb: number;
  /** The function's own, as in its template. */
  readonly variables?: Readonly<Record<string, string>>;
}

/** Which of a function's AWS calls go to the broker. Without an endpoint, none do. */
export interface Reach {
  readonly endpoint: string | undefined;
  /** Only Kinesis is local, and the user's credentials stay. */
  readonly realServices?: boolean;
}

/** While this is set, our runtime clients refuse AWS's host names, and say it after the name. */
const AWS_REFUSAL =
  "is AWS itself. Give the client the endpoint in AWS_ENDPOINT_URL, or run with --real-services.";

/** The user's environment, with the function's variables and then Lambda's over it. */
export function functionEnvironment(
  { name, region, memoryMb, variables }: FunctionSettings,
  { endpoint, realServices }: Reach,
): NodeJS.ProcessEnv {
  const own = { ...process.env, TZ: "UTC", ...variables };
  const aws =
    endpoint === undefined || realServices
      ? {
          AWS_ENDPOINT_URL_KINESIS: endpoint,
          ...own,
          AWS_REGION: region,
          AWS_DEFAULT_REGION: region,
        }
      : { ...localAwsEnvironment(endpoint, region, own), MILLRACE_AWS_REFUSAL: AWS_REFUSAL };
  return {
    ...aws,
    AWS_LAMBDA_FUNCTION_NAME: name,
    AWS_LAMBDA_FUNCTION_VERSION: "$LATEST",
    AWS_LAMBDA_FUNCTION_MEMORY_SIZE: String(memoryMb),
    AWS_LAMBDA_INITIALIZATION_TYPE: "on-demand",
    AWS_LAMBDA_LOG_GROUP_NAME: `/aws/lambda/${name}`,
  };
}
