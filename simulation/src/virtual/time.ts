import { setImmediate } from "node:timers";
import type { Cancel, Runtime } from "../../../common/src/runtime.ts";
import { firstWhere } from "../../../common/src/search.ts";
import { HOUR_MS } from "../../../common/src/time.ts";
import { quickRandom } from "./quick-random.ts";

/** What virtual wall clocks show at the start. */
export const START_MS = Date.UTC(2030, 0, 1);

/** Far more tasks and looks at the clock than any honest work takes in one instant. */
const MAX_STEPS_IN_AN_INSTANT = 200_000;

/** Node settles promises after each immediate, so many can share one turn of its event loop. */
const STEPS_PER_TURN = 100;

interface Timer {
  readonly dueMs: number;
  task: (() => void) | undefined;
}

/**
 * One timeline for any number of processes. Time stands still while code runs, and jumps to the
 * next timer once every promise has settled that can. Real I/O has no place on it.
 */
export class VirtualTime {
  readonly #random: () => number;
  /** Latest first. Those of one instant run in the order in which they were set. */
  readonly #timers: Timer[] = [];
  #nowMs = 0;
  #steps = 0;
  #failure: { readonly error: unknown } | undefined;

  constructor(seed = 0) {
    this.#random = quickRandom(seed);
  }

  /** Since the start. */
  get nowMs(): number {
    return this.#nowMs;
  }

  process(options: ProcessOptions = {}): VirtualProcess {
    return new VirtualProcess(this, this.#random() * 2 ** 32, options);
  }

  at(dueMs: number, task: () => void): Cancel {
    const timers = this.#timers;
    const timer: Timer = { dueMs, task };
    const place = firstWhere(0, timers.length, (at) => (timers[at] as Timer).dueMs <= dueMs);
    timers.splice(place, 0, timer);
    return () => {
      timer.task = undefined;
    };
  }

  sleep(delayMs: number): Promise<void> {
    return new Promise((resolve) => this.at(this.#nowMs + delayMs, resolve));
  }

  /** Lets time pass in which nothing runs, as if every machine were frozen. */
  skip(durationMs: number): void {
    this.#nowMs += durationMs;
  }

  /** Resolves to the time that it took for the condition to hold, which it tries every 10 ms. */
  async until(holds: () => unknown, withinMs = HOUR_MS): Promise<number> {
    const startMs = this.#nowMs;
    while (!(await holds())) {
      if (this.#nowMs - startMs >= withinMs) throw new Error(`Not in ${withinMs} ms: ${holds}`);
      await this.sleep(10);
    }
    return this.#nowMs - startMs;
  }

  /** Lets time pass until the work settles. Rejects if it never can, or outlasts `withinMs`. */
  async run<Result>(work: () => Promise<Result>, withinMs = HOUR_MS): Promise<Result> {
    const cancelLimit = this.at(this.#nowMs + withinMs, () =>
      this.fail(new Error(`Still waiting after ${withinMs} ms of virtual time`)),
    );
    let isSettled = false;
    const result = work();
    const settle = (): void => {
      isSettled = true;
    };
    result.then(settle, settle);
    const isOver = (): boolean => isSettled || this.#failure !== undefined;
    const step = (): unknown => isOver() || this.#runNext();
    while (!isOver()) {
      for (let left = STEPS_PER_TURN; left > 0; left--) setImmediate(step);
      await new Promise((resolve) => setImmediate(resolve));
    }
    cancelLimit();
    if (this.#failure) throw this.#failure.error;
    return result;
  }

  /** Ends `run` with this error, unless an earlier one already has. */
  fail(error: unknown): void {
    this.#failure ??= { error };
  }

  /** Throws at code that spins, which would otherwise hang us, since time waits for it. */
  countStep(): void {
    if (++this.#steps < MAX_STEPS_IN_AN_INSTANT) return;
    const error = new Error("A loop spins without letting time pass");
    this.fail(error);
    throw error;
  }

  #runNext(): void {
    for (let timer = this.#timers.pop(); timer; timer = this.#timers.pop()) {
      if (!timer.task) continue;
      if (timer.dueMs > this.#nowMs) this.#steps = 0;
      this.#nowMs = Math.max(this.#nowMs, timer.dueMs);
      try {
        this.countStep();
        timer.task();
      } catch (error) {
        this.fail(error);
      }
      return;
    }
  }
}

export interface ProcessOptions {
  /** How far its wall clock is ahead. */
  readonly skewMs?: number;
  /** Default: what it reports fails the run. */
  readonly report?: Runtime["report"];
}

/** A runtime that can be frozen and killed. Each has its own clocks and random numbers. */
export class VirtualProcess implements Runtime {
  readonly report: Runtime["report"];
  readonly #time: VirtualTime;
  readonly #seed: number;
  readonly #wallOffsetMs: number;
  #monotonicOffsetMs: number;
  #draw: () => number;
  #frozenUntilMs = 0;
  #isAlive = true;

  constructor(time: VirtualTime, seed: number, { skewMs = 0, report }: ProcessOptions) {
    this.report = report ?? ((error) => time.fail(error));
    this.#time = time;
    this.#seed = seed;
    this.#wallOffsetMs = START_MS + skewMs;
    this.#monotonicOffsetMs = -time.nowMs;
    this.#draw = quickRandom(seed);
  }

  get isAlive(): boolean {
    return this.#isAlive;
  }

  get isFrozen(): boolean {
    return this.#frozenUntilMs > this.#time.nowMs;
  }

  /** Its place on the timeline, which is ahead of the others' while it is frozen. */
  get nowMs(): number {
    return Math.max(this.#time.nowMs, this.#frozenUntilMs);
  }

  readonly wallMs = (): number => Math.floor(this.nowMs + this.#wallOffsetMs);

  readonly monotonicMs = (): number => {
    this.#time.countStep();
    return this.nowMs + this.#monotonicOffsetMs;
  };

  readonly after = (delayMs: number, task: () => void): Cancel => {
    const wait = (forMs: number): Cancel => {
      const offsetMs = this.#monotonicOffsetMs;
      const dueMs = this.nowMs + forMs;
      return this.at(dueMs, () => {
        // Timers follow the monotonic clock, so a suspension puts them off.
        const leftMs = dueMs + offsetMs - this.#monotonicOffsetMs - this.nowMs;
        if (offsetMs !== this.#monotonicOffsetMs && leftMs > 0) cancel = wait(leftMs);
        else task();
      });
    };
    // As in Node, no timer is shorter than a millisecond.
    let cancel = wait(Math.max(delayMs || 0, 1));
    return () => cancel();
  };

  readonly afterInBackground = this.after;

  readonly defer = (task: () => void): Cancel => this.at(this.nowMs, task);

  readonly random = (): number => this.#draw();

  readonly rewindRandom = (): void => {
    this.#draw = quickRandom(this.#seed);
  };

  /** Runs the task at that point of the timeline, or as soon after as this process can. */
  at(dueMs: number, task: () => void): Cancel {
    const runOrWait = (): void => {
      if (this.isFrozen) cancel = this.#time.at(this.#frozenUntilMs, runOrWait);
      else if (this.#isAlive) task();
    };
    let cancel = this.#time.at(dueMs, runOrWait);
    return () => cancel();
  }

  /** From outside, this is SIGSTOP. From the process's own code, it is a call that blocks. */
  freeze(durationMs: number): void {
    this.#frozenUntilMs = this.nowMs + durationMs;
  }

  /** A machine that sleeps: a freeze that the monotonic clock does not count. */
  suspend(durationMs: number): void {
    this.freeze(durationMs);
    this.#monotonicOffsetMs -= durationMs;
  }

  /** Nothing of it runs again. What it has already sent still arrives. */
  kill(): void {
    this.#isAlive = false;
  }
}
