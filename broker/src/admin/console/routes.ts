import { readFile } from "node:fs/promises";
import type { FastifyInstance, FastifyReply } from "fastify";
import { Packr } from "msgpackr";
import { MIB } from "../../../../common/src/limits.ts";
import { BrokerError } from "../../kernel/errors.ts";
import type { Shard } from "../../services/kinesis/streams/shards/shard.ts";
import type { Stream } from "../../services/kinesis/streams/stream.ts";
import type { Internals } from "../internals.ts";
import { callForPage } from "./calls.ts";
import { CONSOLE_PATH, type Mark, type PageCall } from "./messages.ts";
import { recordsBefore, recordsFrom, searchRecords, wholeRecord } from "./records/browse.ts";

/** The page shows whatever producers sent, so it may run and load nothing but its own files. */
const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join("; ");

const HEADERS = {
  "Content-Security-Policy": CONTENT_SECURITY_POLICY,
  "X-Content-Type-Options": "nosniff",
  "Cross-Origin-Resource-Policy": "same-origin",
  "Cache-Control": "no-store",
};

/** The build puts these beside the broker's own bundle. */
const FILES = [
  ["/", "index.html", "text/html"],
  [`${CONSOLE_PATH}/main.js`, "main.js", "text/javascript"],
  [`${CONSOLE_PATH}/main.css`, "main.css", "text/css"],
  [`${CONSOLE_PATH}/icon.svg`, "icon.svg", "image/svg+xml"],
] as const;

const packr = new Packr({ useRecords: false });

type Query = Partial<Record<"stream" | "shard" | "before" | "from" | "position", string>>;
type SearchQuery = Query & Partial<Record<"key" | "text" | "fromMs" | "toMs" | "mark", string>>;

/** Room for the largest record, in base64. */
const MAX_CALL_BYTES = 16 * MIB;

/** The console's page, the records that it browses, and the changes that it makes. */
export function addConsoleRoutes(app: FastifyInstance, broker: Internals): void {
  const { catalogue, endpoint, faults } = broker;
  for (const [path, file, type] of FILES) {
    app.get(path, async (_, reply) => {
      const content = await readFile(new URL(`console/${file}`, import.meta.url));
      return reply.headers(HEADERS).type(`${type}; charset=utf-8`).send(content);
    });
  }

  const streamIn = (query: Query): Stream =>
    found(catalogue.streamByArn(query.stream), "The stream is gone.");
  const shardIn = (query: Query): Shard =>
    found(streamIn(query).shards.get(whole(query.shard)), "The shard has expired.");

  app.get<{ Querystring: Query }>(`${CONSOLE_PATH}/records`, async ({ query }, reply) => {
    const { before, from } = query;
    if (from !== undefined) return sendPacked(reply, recordsFrom(shardIn(query), whole(from)));
    const page = await recordsBefore(streamIn(query), shardIn(query), wholeIfGiven(before));
    return sendPacked(reply, page);
  });
  app.get<{ Querystring: SearchQuery }>(`${CONSOLE_PATH}/search`, async ({ query }, reply) => {
    const stream = streamIn(query);
    const shards = query.shard === undefined ? stream.shards.listed() : [shardIn(query)];
    const [key, text] = [query.key, query.text].map((each) => (each ? String(each) : undefined));
    const search = {
      key,
      text,
      fromMs: wholeIfGiven(query.fromMs),
      toMs: wholeIfGiven(query.toMs),
    };
    return sendPacked(reply, await searchRecords(stream, shards, search, markIn(query.mark)));
  });
  app.get<{ Querystring: Query }>(`${CONSOLE_PATH}/record`, ({ query }, reply) => {
    const record = wholeRecord(shardIn(query), whole(query.position));
    return sendPacked(reply, found(record, "The record has expired."));
  });

  app.post(`${CONSOLE_PATH}/call`, { bodyLimit: MAX_CALL_BYTES }, async ({ body }, reply) => {
    const answer = await callForPage(endpoint, body as PageCall);
    return reply.code(answer.status).headers(HEADERS).type("application/json").send(answer.body);
  });
  app.delete<{ Params: { id: string } }>(`${CONSOLE_PATH}/faults/:id`, ({ params }) => {
    faults.remove(whole(params.id));
    return {};
  });
}

function sendPacked(reply: FastifyReply, value: object): FastifyReply {
  return reply.headers(HEADERS).type("application/vnd.msgpack").send(packr.pack(value));
}

function found<Value>(value: Value | undefined, otherwise: string): Value {
  if (value === undefined) throw new BrokerError(otherwise);
  return value;
}

function markIn(text: string | undefined): Mark | undefined {
  if (text === undefined) return undefined;
  const [arrivalMs, order, position] = String(text).split(",");
  return [whole(arrivalMs), whole(order), whole(position)];
}

function wholeIfGiven(text: string | undefined): number | undefined {
  return text === undefined ? undefined : whole(text);
}

function whole(text: string | undefined): number {
  if (/^\d{1,16}$/.test(text ?? "")) return Number(text);
  throw new BrokerError(`Expected a whole number, not ${JSON.stringify(text)}.`);
}
