// Prometheus's text format. A family is one metric, with a line for each of its series.

/** `labels` is what goes between a series' braces. */
export type Labelled<Subject> = readonly [labels: string, subject: Subject];

/** A name that ends in `_total` is a counter's. A series with no value is left out. */
export type Row<Subject> = [name: string, help: string, read: (it: Subject) => number | undefined];

const ESCAPES: Record<string, string> = { '"': '\\"', "\\": "\\\\", "\n": "\\n" };

export function label(name: string, value: string | number): string {
  return `${name}="${String(value).replace(/["\\\n]/g, (mark) => ESCAPES[mark] as string)}"`;
}

export function labelText(labels: Record<string, string | number>): string {
  return Object.entries(labels)
    .map(([name, value]) => label(name, value))
    .join(",");
}

export function heading(name: string, help: string, type: string): string {
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n`;
}

export function line(name: string, labels: string, value: number | undefined): string {
  return value === undefined ? "" : `${name}{${labels}} ${value}\n`;
}

export function* families<Subject>(
  prefix: string,
  subjects: readonly Labelled<Subject>[],
  rows: Row<Subject>[],
): Generator<string> {
  for (const [suffix, help, read] of rows) {
    const name = `${prefix}_${suffix}`;
    const lines = subjects.map(([labels, subject]) => line(name, labels, read(subject)));
    yield heading(name, help, name.endsWith("_total") ? "counter" : "gauge") + lines.join("");
  }
}
