export function quantile(values: readonly number[], share: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  return sorted[Math.min(sorted.length - 1, Math.floor(sorted.length * share))] as number;
}

export function median(values: readonly number[]): number {
  return quantile(values, 0.5);
}

/** Three digits, since no run repeats more closely than that. */
export function figure(value: number): string {
  return value.toLocaleString("en-US", { maximumSignificantDigits: 3 });
}

/** The median, and half the distance from the least to the most as a share of it. */
export function spread(values: readonly number[]): string {
  const halfRange = (quantile(values, 1) - quantile(values, 0)) / 2;
  return `${figure(median(values))} ±${Math.round((100 * halfRange) / median(values))}%`;
}

/** Of the two medians. */
export function ratio(values: readonly number[], base: readonly number[]): string {
  const times = median(values) / median(base);
  return `${times.toFixed(times < 10 ? 2 : 0)}x`;
}

/** Markdown, a row at a time, so that a long run shows its progress and can go into the docs. */
export function printHeader(...cells: string[]): void {
  console.log();
  printRow(...cells);
  printRow(...cells.map(() => "---"));
}

export function printRow(...cells: string[]): void {
  console.log(`| ${cells.join(" | ")} |`);
}
