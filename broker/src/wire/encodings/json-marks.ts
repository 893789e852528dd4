export const QUOTE = 0x22;
export const BACKSLASH = 0x5c;
export const COMMA = 0x2c;
export const COLON = 0x3a;
export const OPEN_BRACKET = 0x5b;
export const CLOSE_BRACKET = 0x5d;
export const OPEN_BRACE = 0x7b;
export const CLOSE_BRACE = 0x7d;
/** The last printable character of ASCII. */
export const TILDE = 0x7e;
const SPACE = 0x20;

export function needsEscape(code: number): boolean {
  return code < SPACE || code === QUOTE || code === BACKSLASH;
}

export function isWhitespace(code: number): boolean {
  return code <= SPACE && (code === SPACE || code === 0x0a || code === 0x0d || code === 0x09);
}

/** Where the first byte is that needs an escape or is not printable ASCII, or else `end`. */
export function plainTextEnd(bytes: Buffer, start: number, end: number): number {
  let at = start;
  while (at < end && (bytes[at] as number) <= TILDE && !needsEscape(bytes[at] as number)) at++;
  return at;
}
