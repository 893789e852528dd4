import { nextTurn } from "../../../../common/src/runtime.ts";
import { checkOpen } from "../../kernel/errors.ts";
import type { Internals } from "../internals.ts";
import { families, labelText } from "./family.ts";
import { kinesisFamilies } from "./kinesis-families.ts";

export const CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8";

/** Prometheus text, a metric at a time, so that calls are served while a large scrape goes on. */
export async function* exposition(broker: Internals): AsyncGenerator<string> {
  const { catalogue, environment, requests } = broker;
  const counts = requests
    .counts()
    .map(
      ({ service = "none", operation = "none", status, count }) =>
        [labelText({ service, operation, status }), count] as const,
    );
  const help =
    "Requests by service, operation and HTTP status, which is 0 for a dropped connection";
  yield* families("millrace", counts, [["requests_total", help, (count) => count]]);
  for (const family of kinesisFamilies(catalogue)) {
    yield family;
    await nextTurn(environment.runtime);
    checkOpen(environment.store);
  }
}
