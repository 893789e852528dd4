/** Our runtime client for Node: `node node.js MODULE EXPORT`. It ends a call as AWS's client does. */
import dns from "node:dns";
import { pathToFileURL } from "node:url";
import { refusingAws } from "./aws-guard.ts";
import { type Call, errorBody, send } from "./client.ts";

type Callback = (error?: unknown, reply?: unknown) => void;
type Handler = (event: unknown, context: object, callback?: Callback) => unknown;

const { env } = process;
/** From Node 24, Lambda takes what a handler returns, and has no callbacks. */
const hasCallbacks = Number(/nodejs(\d+)/.exec(env.AWS_EXECUTION_ENV ?? "")?.[1]) < 24;
const LINGERING_MS = 2_000;

/** Where a failure is reported now. Between calls there is nowhere. */
let errorPath: string | undefined = "init/error";
let onEmptyLoop: (() => void) | undefined;
let hasCrashed = false;
const said = new Set<string>();

process
  .on("beforeExit", () => onEmptyLoop?.())
  .on("uncaughtException", (error) => crash(error))
  .on("unhandledRejection", (reason) => crash(reason, "Runtime.UnhandledPromiseRejection"));

if (env.MILLRACE_AWS_REFUSAL) {
  dns.lookup = refusingAws(dns.lookup, env.MILLRACE_AWS_REFUSAL) as typeof dns.lookup;
}

load(process.argv[2] ?? "", process.argv[3] ?? "").then(serve, (error) =>
  crash(error, loadErrorType(error)),
);

async function load(file: string, name: string): Promise<Handler> {
  const namespace = await import(pathToFileURL(file).href);
  // Node cannot always see the names that a CommonJS module exports.
  const exported = { ...namespace.default, ...namespace };
  const handler = name.split(".").reduce((owner, key) => owner?.[key], exported);
  if (typeof handler !== "function") {
    const functions = Object.keys(exported).filter((key) => typeof exported[key] === "function");
    const others =
      functions.length > 0
        ? ` Choose with --export or a template's Handler: ${functions.join(", ")}.`
        : "";
    throw refusal("Runtime.HandlerNotFound", `It exports no function named ${name}.${others}`);
  }
  if (!hasCallbacks && handler.length >= 3) {
    const message = "It takes a callback, and Lambda has none from Node 24. Make it async.";
    throw refusal("Runtime.CallbackHandlerDeprecated", message);
  }
  return handler;
}

function refusal(name: string, message: string): Error {
  return Object.assign(new Error(message), { name, stack: "" });
}

function loadErrorType(error: NodeJS.ErrnoException | undefined): string | undefined {
  if (error instanceof SyntaxError) return "Runtime.UserCodeSyntaxError";
  return /MODULE_NOT_FOUND$/.test(error?.code ?? "") ? "Runtime.ImportModuleError" : undefined;
}

async function serve(handler: Handler): Promise<void> {
  await nextTurn();
  while (!hasCrashed) {
    errorPath = undefined;
    const call = await send("invocation/next");
    const path = `invocation/${call.headers["lambda-runtime-aws-request-id"]}`;
    errorPath = `${path}/error`;
    const [outcome, body] = await run(handler, call)
      .then((reply) => ["response", JSON.stringify(reply) ?? "null"])
      .catch((error) => ["error", errorBody(error)]);
    // A rejection that the handler left behind surfaces now, and fails this call, not the next.
    await nextTurn();
    if (hasCrashed) return;
    errorPath = undefined;
    await send(`${path}/${outcome}`, body);
  }
}

function run(handler: Handler, call: Call): Promise<unknown> {
  const event = JSON.parse(call.body);
  const context = contextOf(call);
  env._X_AMZN_TRACE_ID = String(call.headers["lambda-runtime-trace-id"]);
  if (hasCallbacks) return runWithCallbacks(handler, event, context);
  return new Promise((resolve) => resolve(handler(event, context)));
}

/** The first of these decides: the promise, the callback, the context's methods, an empty loop. */
function runWithCallbacks(handler: Handler, event: unknown, base: object): Promise<unknown> {
  let lingering: NodeJS.Timeout | undefined;
  return new Promise((resolve, reject) => {
    let isDecided = false;
    const decide = (outcome: () => void): void => {
      if (!isDecided) outcome();
      isDecided = true;
    };
    const replyOnEmptyLoop = (reply: unknown): void => {
      onEmptyLoop = () => resolve(reply);
      lingering ??= setTimeout(sayOnce, LINGERING_MS, WAITS_FOR_LOOP).unref();
    };
    const done: Callback = (error, reply) =>
      decide(() => (error == null ? resolve(reply) : reject(error)));
    const succeed = (reply: unknown): void => done(null, reply);
    const fail = (error: unknown): void => done(error ?? "handled");
    const context = { ...base, callbackWaitsForEmptyEventLoop: true, done, succeed, fail };
    const callback: Callback = (error, reply) => {
      if (error != null || !context.callbackWaitsForEmptyEventLoop) done(error, reply);
      else decide(() => replyOnEmptyLoop(reply));
    };

    onEmptyLoop = () => resolve(null);
    const returned = handler(event, context, callback) as Promise<unknown> | undefined;
    if (typeof returned?.then === "function") returned.then(succeed, fail);
    else if (!isDecided) {
      if (handler.length < 3) replyOnEmptyLoop(null);
      if (isReply(returned)) sayOnce(IGNORES_RETURN);
    }
  }).finally(() => {
    onEmptyLoop = undefined;
    clearTimeout(lingering);
  });
}

const WAITS_FOR_LOOP =
  "The handler has returned, but Lambda waits for timers and open connections unless it is async.";
const IGNORES_RETURN = "Before Node 24, Lambda ignores what a handler returns unless it is async.";

function isReply(value: unknown): boolean {
  return value instanceof Object && ("batchItemFailures" in value || "state" in value);
}

function contextOf({ headers }: Call): object {
  const deadlineMs = Number(headers["lambda-runtime-deadline-ms"]);
  return {
    functionName: env.AWS_LAMBDA_FUNCTION_NAME,
    functionVersion: env.AWS_LAMBDA_FUNCTION_VERSION,
    memoryLimitInMB: env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE,
    logGroupName: env.AWS_LAMBDA_LOG_GROUP_NAME,
    logStreamName: env.AWS_LAMBDA_LOG_STREAM_NAME,
    invokedFunctionArn: headers["lambda-runtime-invoked-function-arn"],
    awsRequestId: headers["lambda-runtime-aws-request-id"],
    getRemainingTimeInMillis: () => deadlineMs - Date.now(),
  };
}

/** The process may be in any state, so it ends, and the host starts another. */
async function crash(error: unknown, type?: string): Promise<void> {
  if (hasCrashed) return;
  hasCrashed = true;
  if (errorPath) await send(errorPath, errorBody(error, type));
  else console.error("The function crashed between calls:", error);
  process.exit(1);
}

function sayOnce(text: string): void {
  if (!said.has(text)) console.error(`millrace: ${text}`);
  said.add(text);
}

function nextTurn(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}
