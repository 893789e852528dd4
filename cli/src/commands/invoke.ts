import { Command, InvalidArgumentError, Option } from "commander";
import { withoutPasswords } from "../../../common/src/passwords.ts";
import { addClientFlags } from "../client-flags.ts";
import type { InvokeFlags } from "../invoke/run.ts";
import { addHostFlags } from "../lambda/flags.ts";
import { wholeNumber } from "../parsers.ts";
import { countUpTo, durationMs } from "../quantities.ts";
import { startingPoint } from "../starting-point.ts";

export function invokeCommand(): Command {
  const command = new Command("invoke")
    .description("run a Lambda handler on a stream's records, as an event source mapping would")
    .configureOutput({ outputError: (text, write) => write(withoutPasswords(text)) })
    .argument("<stream>", "a name or an ARN")
    .argument("<file...>", "the handler, in JavaScript, TypeScript or Python")
    .usage("<stream> <file> [options]\n       millrace invoke <stream> [options] -- <command...>")
    .option("--export <name>", "the handler's name in the module", "handler")
    .option(
      "--runtime <name>",
      "whose rules end a call, as nodejs24.x (default: this Node's)",
      runtime,
    )
    .option("--watch", "reload when the handler or a file that it imports changes")
    .addOption(
      new Option("--from <start>", "trim-horizon, latest, an age such as 15m, or an ISO time")
        .default("trim-horizon")
        .argParser(startingPoint),
    )
    .option("--store <url>", "a SQLite file, postgres://... or dynamodb:TABLE (default: in memory)")
    .option("--group <name>", "the consumer group, and the function's name", "millrace-invoke")
    .option("--fan-out", "read with enhanced fan-out")
    .option("--batch-size <n>", "the most records in an event (default: 100)", countUpTo(10_000))
    .option("--batch-window <time>", "how long to wait for a batch to fill", seconds(0, 300))
    .option("--max-retries <n>", "then discard the batch (default: no limit)", retries)
    .option("--max-record-age <time>", "discard older records", seconds(60, 604_800))
    .option("--bisect", "halve a batch that fails")
    .option("--no-batch-item-failures", "ignore batchItemFailures, as AWS does unless told")
    .option("--parallelization-factor <n>", "batches at a time in each shard", countUpTo(10))
    .option("--filter <pattern>", "call only for records that match; repeatable", patterns)
    .option("--tumbling-window <time>", "pass state between a window's calls", seconds(0, 900))
    .option("--timeout <time>", "the function's timeout (default: 15m)", seconds(1, 900));
  return addClientFlags(addHostFlags(command)).action(
    async (stream: string, words: string[], flags: InvokeFlags) => {
      // Commander drops the "--", which is all that tells a command from a file.
      const isCommand = process.argv.at(-words.length - 1) === "--";
      const [file = "", ...others] = words;
      if (!isCommand && others.length > 0) {
        command.error("error: name one file, or put a command after --");
      }
      const { invoke } = await import("../invoke/run.ts");
      await invoke(stream, isCommand ? { command: words } : { file }, flags);
    },
  );
}

function runtime(text: string): string {
  const major = /^(?:node(?:js)?)?(\d+)(?:\.x)?$/i.exec(text.trim())?.[1];
  if (major) return `nodejs${major}.x`;
  throw new InvalidArgumentError("Write it as Lambda does, such as nodejs22.x.");
}

function patterns(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

function retries(text: string): number {
  const count = text.trim() === "-1" ? -1 : wholeNumber(text);
  if (count <= 10_000) return count;
  throw new InvalidArgumentError("It must be from 0 to 10000, or -1 for no limit.");
}

/** A bare number is in seconds, as AWS writes it. */
function seconds(min: number, max: number): (text: string) => number {
  return (text) => {
    const bare = /^\s*(\d+)s?\s*$/.exec(text)?.[1];
    const count = bare === undefined ? durationMs(text) / 1_000 : Number(bare);
    if (Number.isInteger(count) && count >= min && count <= max) return count;
    throw new InvalidArgumentError(`It must be whole seconds, from ${min}s to ${max}s.`);
  };
}
