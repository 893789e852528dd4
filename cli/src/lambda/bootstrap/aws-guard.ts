import type { LookupFunction } from "node:net";
import { isAwsHost } from "../../../../common/src/aws-host.ts";

/**
 * A client can pass over `AWS_ENDPOINT_URL`, as version 2 of the SDK does, or be given a URL of
 * AWS's own. It must still look up the host's name, so that is where it is stopped.
 */
export function refusingAws(lookup: LookupFunction, advice: string): LookupFunction {
  const guarded = (host: string, ...rest: unknown[]): void => {
    const callback = rest.at(-1);
    if (typeof callback === "function" && isAwsHost(String(host).toLowerCase())) {
      process.nextTick(callback, new Error(`${host} ${advice}`));
    } else Reflect.apply(lookup, undefined, [host, ...rest]);
  };
  // util.promisify reads from the function what to call its results.
  return Object.setPrototypeOf(guarded, lookup);
}
