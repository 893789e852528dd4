import { Command, Option } from "commander";
import { AWS_SCALE_UP_MS } from "../../../common/src/on-demand.ts";
import { addGateFlags, addWorkloadFlags, EXIT_CODES_HELP, readers } from "../lab/flags.ts";
import { countUpTo, durationMs, percentage } from "../quantities.ts";

const EXAMPLES = `
Examples:
  millrace plan --rate 12k --size 2KB --readers 3
  millrace plan --sample orders.csv --key-field tenant --rate 40k --max-throttled 0.1%
  millrace plan --on-demand --profile 1k:10m,1k..200k:1h --retry --report plan.html

${EXIT_CODES_HELP}`;

export function planCommand(): Command {
  const command = new Command("plan")
    .description("predict what a workload would do, and find the shards that it needs")
    .optionsGroup("Stream:")
    .option("--shards <n>", "equal shards (default: as many as the rate needs)", countUpTo(10_000))
    .addOption(
      new Option("--headroom <percent>", "the part of each shard to leave unused")
        .default(0.2, "20%")
        .argParser(percentage),
    )
    .option("--on-demand", "the stream splits its own shards, from --shards or 4")
    .addOption(
      new Option("--scale-after <time>", "how long such a stream takes to split its shards")
        .default(AWS_SCALE_UP_MS, "15m")
        .argParser(durationMs)
        .implies({ onDemand: true }),
    );
  addWorkloadFlags(command, "each record's data and key").addOption(
    new Option("--consumers <n>", "the same as --readers (default: 1)")
      .argParser(readers)
      .conflicts("readers"),
  );
  return addGateFlags(command)
    .addHelpText("after", EXAMPLES)
    .action(async (flags) => (await import("../plan/plan.ts")).plan(flags));
}
