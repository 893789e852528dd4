import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Broker } from "millrace";
import { type Browser, chromium, firefox, type Locator, type Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";

const downloadsPath = mkdtempSync(join(tmpdir(), "millrace-downloads-"));
afterAll(() => rmSync(downloadsPath, { recursive: true, force: true }));

const LAUNCHERS = {
  Chromium: () =>
    chromium.launch({
      executablePath: "/usr/bin/chromium",
      downloadsPath,
      args: ["--host-resolver-rules=MAP devbox 127.0.0.1"],
    }),
  // The channel drives a stock Firefox, over WebDriver BiDi. Playwright is held at a version that
  // sends no command which the ESR lacks.
  Firefox: () =>
    firefox.launch({
      channel: "moz-firefox",
      executablePath: "/usr/bin/firefox-esr",
      downloadsPath,
      firefoxUserPrefs: { "network.dns.localDomains": "devbox" },
    }),
};
export const BROWSERS = Object.keys(LAUNCHERS);

/** Runs the browser for the tests around this call, and returns their way to open the console. */
export function consoleIn(name: string) {
  let browser: Browser;
  beforeAll(async () => {
    for (const file of readdirSync(downloadsPath)) rmSync(join(downloadsPath, file));
    browser = await LAUNCHERS[name]();
  });
  afterAll(() => browser.close());
  return (broker: Pick<Broker, "endpoint">) => openConsole(browser, broker);
}

/** An uncaught error, a breach of the security policy or a request elsewhere fails the test. */
async function openConsole(
  browser: Browser,
  { endpoint }: Pick<Broker, "endpoint">,
): Promise<Page> {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  const problems: string[] = [];
  // Firefox reports a WebSocket that cannot connect, or is cut off, as an error of the page.
  page.on("pageerror", ({ message }) => / (at|to) ws:\/\//.test(message) || problems.push(message));
  page.on(
    "console",
    (message) => /Content Security|Trusted/.test(message.text()) && problems.push(message.text()),
  );
  page.on("request", (request) => request.url().includes(endpoint) || problems.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(problems).toEqual([]);
  });
  await page.goto(endpoint);
  return page;
}

export function press(within: Page | Locator, name: string): Promise<void> {
  return within.getByRole("button", { name, exact: true }).click();
}

export function card(page: Page, title: string): Locator {
  return page.locator(".card", { has: page.getByRole("heading", { name: title, exact: true }) });
}

/** The page learns of things with the next frame. */
export function eventually<Value>(read: () => Value | Promise<Value>) {
  return expect.poll(read, { timeout: 30_000 });
}

/** The bytes of each file that has been saved. Firefox does not announce them. */
export function downloads() {
  return eventually(() =>
    readdirSync(downloadsPath).map((name) => readFileSync(join(downloadsPath, name))),
  );
}

export function cellsOf(row: Locator) {
  return eventually(async () =>
    (await row.locator("td").allInnerTexts()).map((text) => text.trim()),
  );
}
