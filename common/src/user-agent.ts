/** The consumer kit names its group in the user agent, as `millrace-group/billing`. */
export const GROUP_IN_USER_AGENT = "millrace-group";
export const KCL = "KCL";

/** The first that a user agent has is its name. */
const NAMES = [new RegExp(`\\b${GROUP_IN_USER_AGENT}/(\\S+)`), /\bapp\/(\S+)/, /^([^/\s]+)/];

/** With only the characters that every SDK leaves as they are. */
export function asUserAgentToken(name: string): string {
  return name.replace(/[^\w.-]/g, "-");
}

/** What to call a reader that has this user agent. */
export function clientNameIn(userAgent: string): string {
  if (userAgent.includes("amazon-kinesis-client-library")) return KCL;
  for (const pattern of NAMES) {
    const name = pattern.exec(userAgent)?.[1];
    if (name !== undefined) return name;
  }
  return "GetRecords";
}
