import { ServiceError, VALIDATION_ERROR, validationError } from "../../kernel/errors.ts";

export const INVALID_PARAMETER = "One or more parameter values were invalid:";

export function invalidParameter(reason: string): ServiceError {
  return validationError(`${INVALID_PARAMETER} ${reason}`);
}

/** A key attribute is missing, or of the wrong type. That cancels a transaction, and refuses any other call. */
export class KeyMismatch extends ServiceError {
  constructor(message: string) {
    super(VALIDATION_ERROR, message);
  }
}

/** `feature` is a part of DynamoDB that Millrace does not have. */
export function notServed(feature: string): ServiceError {
  return validationError(`Millrace's DynamoDB does not serve ${feature}.`);
}
