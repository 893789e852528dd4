import { MIB } from "../../../../../../common/src/limits.ts";
import { ServiceError, validationError } from "../../../../kernel/errors.ts";
import type { Output } from "../../../../wire/schema/output.ts";
import { CONDITION_FAILED, hasDuplicates, type ItemAddress } from "../../items/writes.ts";

export const ACTION_COUNT = { min: 1, max: 100 };
const MAX_BYTES = 4 * MIB;

export function checkDistinct(items: readonly ItemAddress[]): void {
  if (!hasDuplicates(items)) return;
  throw validationError("Transaction request cannot include multiple operations on one item");
}

export function checkSize(bytes: number): void {
  if (bytes > MAX_BYTES) throw validationError("Transaction request cannot be larger than 4 MB");
}

/**
 * Tries every action, since a cancellation gives a reason for each. An error of the `cancelling`
 * class cancels the transaction, and any other refuses the request.
 */
export function tryAll<Action, Result>(
  actions: readonly Action[],
  cancelling: new (message: string) => ServiceError,
  attempt: (action: Action) => Result,
): Result[] {
  const results: Result[] = [];
  const reasons = actions.map((action): Output & { Code: string } => {
    try {
      results.push(attempt(action));
      return { Code: "None" };
    } catch (error) {
      if (!(error instanceof cancelling)) throw error;
      const Code = error.type === CONDITION_FAILED ? "ConditionalCheckFailed" : "ValidationError";
      return { Code, Message: error.message, ...error.members };
    }
  });
  if (results.length === actions.length) return results;
  const codes = reasons.map(({ Code }) => Code).join(", ");
  const Message = `Transaction cancelled, please refer cancellation reasons for specific reasons [${codes}]`;
  throw transactionError("TransactionCanceledException", Message, { CancellationReasons: reasons });
}

/** These have a member `Message`, where DynamoDB's other errors have `message`. */
export function transactionError(type: string, Message: string, members?: Output): ServiceError {
  return new ServiceError(type, Message, 400, { message: undefined, Message, ...members });
}
