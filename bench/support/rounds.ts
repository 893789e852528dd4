export const ROUNDS = 3;

/**
 * Each contender's results, in the contenders' order. They take turns within each round, so that a
 * noisy spell of the machine falls on all of them.
 */
export async function takeTurns<Contender, Result>(
  contenders: readonly Contender[],
  measure: (contender: Contender) => Promise<Result>,
  { rounds = ROUNDS, warmUps = 0 } = {},
): Promise<Result[][]> {
  const results = contenders.map((): Result[] => []);
  for (let round = -warmUps; round < rounds; round++) {
    for (const [index, contender] of contenders.entries()) {
      const result = await measure(contender);
      if (round >= 0) results[index]?.push(result);
    }
  }
  return results;
}

export async function repeat<Result>(
  measure: (round: number) => Promise<Result>,
  rounds = ROUNDS,
): Promise<Result[]> {
  const results: Result[] = [];
  while (results.length < rounds) results.push(await measure(results.length));
  return results;
}
