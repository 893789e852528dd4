import { writeFileSync } from "node:fs";
import { build, transform } from "esbuild";
import { FOR_NODE } from "./bundling.mjs";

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
    const { code } = await transform(text, {
      format: "cjs",
      platform: "node",
      supported: { "dynamic-import": false },
      define: { "import.meta.url": "OWN_URL" },
      // A module is strict, and the directive counts only if it comes first.
      banner: '"use strict"; const OWN_URL = require("node:url").pathToFileURL(__filename).href;',
      // esbuild exports through getters, which every use from another piece would have to call.
      // No export is assigned again, so their values serve as well.
      footer: "module.exports = { __esModule: true, ...module.exports };",
    });
    writeFileSync(path, code, { mode: code.startsWith("#!") ? 0o755 : 0o644 });
  }
  return result;
}
