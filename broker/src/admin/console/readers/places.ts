import type { ReadPositions } from "../../../services/kinesis/metering/lag.ts";
import type { Reader } from "../messages.ts";

/** An application that reads a stream, and where it stands. */
export interface Places extends Pick<Reader, "kind" | "name" | "note"> {
  readonly positions: ReadPositions;
  /** False where another row of the same application already counts them. */
  readonly withDescendants?: boolean;
}
