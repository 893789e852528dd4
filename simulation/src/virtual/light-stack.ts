export type Handler = (call: Call) => Promise<{ response: unknown; output?: unknown }>;
type Middleware = (next: Handler, context: Context) => Handler;

export interface Call {
  readonly input: unknown;
  readonly request?: unknown;
}

interface Context {
  readonly commandName: string;
}

/** From the outside in. */
const STEPS = ["initialize", "serialize", "build", "finalizeRequest", "deserialize"];
const PRIORITIES = ["high", "normal", "low"];

/** Orders middleware as the SDK's stack does. That one takes longer to copy than a call to make. */
export class LightStack {
  /** Innermost last. */
  readonly #layers: { readonly rank: number; readonly middleware: Middleware }[];

  constructor(copied?: LightStack) {
    this.#layers = copied ? [...copied.#layers] : [];
  }

  add(middleware: Middleware, { step = "initialize", priority = "normal" } = {}): void {
    const rank = STEPS.indexOf(step) * PRIORITIES.length + PRIORITIES.indexOf(priority);
    const place = this.#layers.findLastIndex((layer) => layer.rank <= rank) + 1;
    this.#layers.splice(place, 0, { rank, middleware });
  }

  resolve(handler: Handler, context: Context): Handler {
    return this.#layers.reduceRight((next, { middleware }) => middleware(next, context), handler);
  }
}
