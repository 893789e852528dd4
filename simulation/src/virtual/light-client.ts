import * as kinesis from "@aws-sdk/client-kinesis";
import { EventStreamCodec } from "@smithy/core/event-streams";
import { SECOND_MS } from "../../../common/src/time.ts";
import { type Handler, LightStack } from "./light-stack.ts";
import { type Headers, TARGET_PREFIX, type Transport } from "./transport.ts";

type Members = Record<string, unknown>;

interface Request {
  readonly headers: Headers;
  readonly body: string | Buffer;
}

interface Response {
  readonly statusCode: number;
  readonly headers: Headers;
  readonly body: Buffer | AsyncIterable<Uint8Array>;
}

const HEADERS = {
  "content-type": "application/x-amz-json-1.1",
  "x-amz-date": "20300101T000000Z",
  authorization:
    "Credential=local/20300101/us-east-1/kinesis/aws4_request, SignedHeaders=, Signature=",
};

const frames = new EventStreamCodec(
  (bytes: Uint8Array) => Buffer.from(bytes).toString(),
  (text: string) => Buffer.from(text),
);

/**
 * A `KinesisClient` that runs its own and each command's middleware, but none of the SDK's: no
 * endpoint rules, signature, schema or retries. Those cost several times as much as all the rest.
 */
export function lightClient(transport: Transport): kinesis.KinesisClient {
  const middlewareStack = new LightStack();
  middlewareStack.add(
    (next, { commandName }) =>
      ({ input }) => {
        const target = TARGET_PREFIX + commandName.replace(/Command$/, "");
        const headers = { ...HEADERS, "x-amz-target": target };
        return next({ input, request: { headers, body: JSON.stringify(toWire(input)) } });
      },
    { step: "serialize" },
  );
  middlewareStack.add(
    (next) => async (call) => {
      const { response } = await next(call);
      return { response, output: outputOf(response as Response) };
    },
    { step: "deserialize" },
  );

  async function send(
    command: {
      readonly input: Members;
      readonly middlewareStack: { applyToStack(stack: LightStack): void };
    },
    { abortSignal }: { readonly abortSignal?: AbortSignal } = {},
  ): Promise<unknown> {
    const exchange: Handler = async ({ request }) => {
      const { headers, body } = request as Request;
      const reply = await transport({ headers, body: Buffer.from(body) }, abortSignal);
      return { response: { statusCode: reply.status, headers: reply.headers, body: reply.body } };
    };
    const stack = new LightStack(middlewareStack);
    command.middlewareStack.applyToStack(stack);
    const handler = stack.resolve(exchange, { commandName: command.constructor.name });
    return (await handler(command)).output;
  }

  const config = { region: async () => "us-east-1" };
  return { middlewareStack, config, send, destroy() {} } as unknown as kinesis.KinesisClient;
}

function outputOf(response: Response): Members {
  const { statusCode, body } = response;
  const $metadata = { httpStatusCode: statusCode, attempts: 1 };
  if (!(body instanceof Buffer)) {
    return { $metadata, EventStream: eventsOf(body as AsyncIterable<Uint8Array>) };
  }
  const members = parse(body);
  if (statusCode < 300) return Object.assign(members, { $metadata });
  throw Object.assign(exception(`${members.__type}`, members), { $metadata, $response: response });
}

async function* eventsOf(body: AsyncIterable<Uint8Array>): AsyncGenerator<Members> {
  for await (const frame of body) {
    const { headers, body: payload } = frames.decode(frame);
    const members = parse(Buffer.from(payload));
    const type = headers[":event-type"]?.value;
    if (type === undefined) throw exception(`${headers[":exception-type"]?.value}`, members);
    if (type !== "initial-response") yield { [`${type}`]: members };
  }
}

function exception(name: string, { message, Message }: Members): Error {
  const Exception = (kinesis as Members)[name] ?? kinesis.KinesisServiceException;
  const options = { name, message: `${message ?? Message ?? name}`, $metadata: {} };
  return new (Exception as new (options: object) => Error)(options);
}

function parse(body: Buffer): Members {
  return body.length === 0 ? {} : (fromWire(JSON.parse(body.toString()), "") as Members);
}

function toWire(value: unknown): unknown {
  if (value instanceof Date) return value.getTime() / SECOND_MS;
  if (value instanceof Uint8Array) return Buffer.from(value).toString("base64");
  return mapMembers(value, toWire);
}

function fromWire(value: unknown, name: string): unknown {
  if (name === "Data") return Buffer.from(value as string, "base64");
  if (name.endsWith("Timestamp")) return new Date(Math.round((value as number) * SECOND_MS));
  return mapMembers(value, fromWire);
}

function mapMembers(value: unknown, map: (member: unknown, name: string) => unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => map(item, ""));
  if (typeof value !== "object" || value === null) return value;
  const mapped: Members = {};
  for (const name in value) mapped[name] = map((value as Members)[name], name);
  return mapped;
}
