import { writeFileSync } from "node:fs";
import { build, transform } from "esbuild";
import { FOR_NODE } from "./bundling.mjs";

const OWN_URL = 'const OWN_URL = require("node:url").pathToFileURL(__filename).href;';

/**
 * The command starts soonest if it parses only what it runs, and skips Node's ESM loader. esbuild
 * splits only ESM, so each piece is turned into CommonJS afterwards.
 */
export async function buildCommand(outdir, define) {
  const result = await build({
    ...FOR_NODE,
    entryPoints: { cli: "cli/src/main.ts" },
    outdir,
    chunkNames: "cli-[name]-[hash]",
    format: "esm",
    splitting: true,
    write: false,
    define,
  });
  for (const { path, text } of result.outputFiles) {
    const { code } = await transform(withPlainExports(text), {
      format: "cjs",
      platform: "node",
      supported: { "dynamic-import": false },
      define: { "import.meta.url": "OWN_URL" },
      // A module is strict, and the directive counts only if it comes first.
      banner: `"use strict"; ${text.includes("import.meta.url") ? OWN_URL : ""}`,
    });
    writeFileSync(path, code, { mode: code.startsWith("#!") ? 0o755 : 0o644 });
  }
  return result;
}

/**
 * esbuild would export through getters, which are slow to define and which every use from another
 * piece has to call. No export is ever assigned again, so their values serve as well.
 */
function withPlainExports(text) {
  return text.replace(/^export \{([^}]*)\};$/m, (_, names) => {
    const members = names.replace(/(\S+) as ([^\s,]+)/g, "$2: $1");
    return `module.exports = { __esModule: true, ${members} };`;
  });
}
