import { readdirSync, readFileSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { publint } from "publint";
import { beforeAll, describe, expect, inject, it, onTestFinished } from "vitest";
import { newProject, ROOT } from "./installer.ts";
import { leadsSomewhere, linksIn } from "./links.ts";

const packed = inject("packed");
/** From Node 22 on, npm takes a version whose binaries come with it. */
const IS_SQLITE_BUILT = process.versions.node.startsWith("20.");
const read = (...path: string[]) => readFileSync(join(...path), "utf8");
const manifest = JSON.parse(read(ROOT, "package.json"));

it("locks no package to a registry's host", () => {
  expect(read(ROOT, "package-lock.json").match(/"resolved": .*/g)).toBeNull();
});

describe.each(["tarball", "gitUrl"] as const)("installed from its %s", (source) => {
  const project = newProject(packed);
  const installed = join(project.folder, "node_modules/millrace");
  let installLog: string;
  beforeAll(async () => {
    installLog = await project.succeed("npm install", packed[source]);
  });

  it("brings no package for a newer Node, and no install script but SQLite's and esbuild's", () => {
    expect(installLog).not.toContain("EBADENGINE");
    const { packages } = JSON.parse(read(project.folder, "package-lock.json"));
    const scripted = Object.keys(packages).filter((path) => packages[path].hasInstallScript);
    const sqlite = IS_SQLITE_BUILT ? ["node_modules/better-sqlite3"] : [];
    expect(scripted).toEqual([...sqlite, "node_modules/esbuild"]);
  });

  it("passes publint", async () => {
    const { messages } = await publint({ pkgDir: installed, pack: false, level: "warning" });
    expect(messages).toEqual([]);
  });

  it("holds the build, the notices, the manual and nothing else", () => {
    const top = [
      "CHANGELOG.md",
      "LICENSE",
      "README.md",
      "compat-tests",
      "dist",
      "docs",
      "examples",
      "package.json",
    ];
    expect(readdirSync(installed).sort()).toEqual(top);
    const dist = join(installed, "dist");
    const files = readdirSync(dist, { recursive: true, encoding: "utf8" });
    expect(files.filter((file) => /(?<!\.d)\.m?ts$|\.map$|\.test\./.test(file))).toEqual([]);
    expect(files.reduce((sum, file) => sum + statSync(join(dist, file)).size, 0)).toBeLessThan(6e6);
    for (const name of ["commander", "msgpackr", "pbf", "preact", "uplot"]) {
      expect(read(dist, "LICENSES.txt")).toMatch(new RegExp(`^${name} \\d`, "m"));
    }
  });

  it("has the files and the headings that the manual links to", () => {
    const links = linksIn(installed);

    expect(links).toContainEqual({ page: "README.md", target: "docs/installing.md#on-node-20" });
    expect(links.filter(({ target }) => !leadsSomewhere(installed, target))).toEqual([]);
  });

  it("has the command, which serves the console and runs a client", async () => {
    expect(await project.succeed("npx millrace --version")).toContain(manifest.version);
    expect(await project.succeed("node command.mjs")).toContain("one flat white");
  });

  it("says what to do when SQLite's install script was not run", async () => {
    const binaries = IS_SQLITE_BUILT ? "build" : "prebuilds";
    const built = join(project.folder, "node_modules/better-sqlite3", binaries);
    renameSync(built, `${built}-hidden`);
    onTestFinished(() => renameSync(`${built}-hidden`, built));
    const { output } = await project.run("node -e", 'require("millrace").startBroker()');
    expect(output).toContain("Allow its install script, then run: npm rebuild better-sqlite3");
  });

  it("gives import and require the same copy of each library", async () => {
    await project.succeed("node one-copy.mjs");
  });

  it.each([
    ["ESM", "node"],
    ["CommonJS", "node --no-experimental-require-module"],
  ])("works throughout as %s", async (_, node) => {
    expect(await project.succeed(`${node} -e`, 'require("./tour.cjs")()')).toBe("");
  });

  it.each(["import", "require"])("loads no server or native code on a kit's %s", async (how) => {
    const flags = how === "require" ? ["--no-experimental-require-module"] : [];
    const loadedBy = async (name: string) =>
      JSON.parse(await project.succeed("node", ...flags, "loaded.cjs", how, name));
    expect(await loadedBy("millrace/producer")).toEqual([]);
    expect(await loadedBy("millrace/consumer")).toEqual([]);
    expect(await loadedBy("millrace")).toEqual(["broker", "better-sqlite3", "native"]);
  });

  describe("beside a user's tools", () => {
    beforeAll(async () => {
      const { vitest, "@types/node": nodeTypes } = manifest.devDependencies;
      const tools = ["jest@30", "typescript@5", `vitest@${vitest}`, `@types/node@${nodeTypes}`];
      await project.succeed("npm install --ignore-scripts", ...tools);
    });

    it("runs under plain Jest", async () => {
      const output = await project.succeed("npx jest tour.test.cjs examples/jest");
      expect(output).toMatch(/Test Suites: +2 passed/);
      expect(output).not.toContain("failed to exit");
    });

    it("gives vitest its fixture", async () => {
      await project.succeed("npx vitest run fixture.test.mts");
    });

    const ourTsc = join(ROOT, "node_modules/typescript/bin/tsc");
    const theirTsc = "node_modules/typescript/bin/tsc";
    it.each([
      [ourTsc, "--module node16 types.mts types.cts fixture.test.mts"],
      [theirTsc, "--module commonjs --moduleResolution node10 types.cts"],
    ])("has strict types for %s %s", async (tsc, line) => {
      const flags = `--noEmit --strict --target es2022 --pretty false ${line}`.split(" ");
      const { output } = await project.run("node", tsc, ...flags, "--listFiles");
      const isOurs = (text: string) => !/^node_modules\/(?!millrace\/)/.test(text);
      expect(output.match(/^.*error TS.*/gm)?.filter(isOurs) ?? []).toEqual([]);
      expect(output).toContain("millrace/dist/types/consumer.d.ts");
    });
  });
});
