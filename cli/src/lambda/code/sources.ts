import { type Dirent, readdirSync } from "node:fs";
import { join } from "node:path";

const NOT_SOURCES = /^(\..*|node_modules|__pycache__|site-packages|venv|cdk\.out)$/;

/** The files under a folder whose names match, less installed packages and hidden folders. */
export function sourcesUnder(folder: string, name: RegExp): string[] {
  return entriesOf(folder).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (!entry.isDirectory()) return name.test(entry.name) ? [path] : [];
    return NOT_SOURCES.test(entry.name) ? [] : sourcesUnder(path, name);
  });
}

/** A folder may be missing during a build, or be another user's, as a database's volume is. */
function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}
