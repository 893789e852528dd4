import { Command } from "commander";
import { addHostFlags } from "../lambda/flags.ts";
import { addServeFlags } from "./serve.ts";

export function devCommand(): Command {
  return addHostFlags(addServeFlags(new Command("dev")))
    .description(
      "run a template's streams, tables and Kinesis-triggered functions, reloaded on edit",
    )
    .usage("[template] [options]")
    .argument("[template]", "a SAM or CloudFormation template (default: template.yaml)")
    .action(async (path, flags) => (await import("../dev/run.ts")).dev(path, flags));
}
