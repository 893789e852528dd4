export function isRefused(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  return (error as NodeJS.ErrnoException).code === "ECONNREFUSED" || isRefused(error.cause);
}

export function noBroker(endpoint: string, cause: unknown): Error {
  const advice = 'Start one with "millrace serve", or name another with --endpoint.';
  return new Error(`No broker is running at ${endpoint}. ${advice}`, { cause });
}
