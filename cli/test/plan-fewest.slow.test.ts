import { expect, it } from "vitest";
import { seededRandom } from "../../common/src/random.ts";
import { planned } from "./workloads.ts";

const SEEDS = Number(process.env.MILLRACE_SEEDS ?? 5);

// The search takes short cuts that a prediction does not.
it.each(Array.from({ length: SEEDS }, (_, seed) => seed))(
  "names a count of equal shards that passes when it is planned for (seed %i)",
  async (seed) => {
    const random = seededRandom(seed);
    const oneOf = (...choices) => choices[Math.floor(random() * choices.length)];
    const rate = () => Math.round(2_000 + 30_000 * random());
    const line = [
      `--profile ${rate()}:20s,${rate()}..${rate()}:10s,500:20s`,
      oneOf("--size 100", "--size 100..3KB"),
      oneOf("--keys uniform", "--keys zipf:0.3"),
      oneOf("--readers 1", "--readers 3", "--readers 3 --fan-out"),
      oneOf("--retry-for 5s", "--retry", "--aggregate"),
      oneOf("--max-throttled 0%", "--max-throttled 2% --max-read-lag 8s"),
    ].join(" ");

    const { fewest } = await planned(`${line} --shards 1`);

    const { threshold } = await planned(`${line} --shards ${fewest.equalShards}`);
    expect(threshold.passed, line).toBe(true);
  },
);
