import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

export interface Link {
  readonly page: string;
  /** A path from the root, with `#heading` if the link has one. */
  readonly target: string;
}

/** The relative links in all the Markdown under a folder. */
export function linksIn(root: string): Link[] {
  const files = readdirSync(root, { recursive: true, encoding: "utf8" });
  return files
    .filter((file) => file.endsWith(".md"))
    .flatMap((page) => {
      const links = readFileSync(join(root, page), "utf8").matchAll(/\]\((?!https?:)([^)]+)/g);
      return Array.from(links, ([, link = ""]) => ({
        page,
        target: link.startsWith("#") ? page + link : join(dirname(page), link),
      }));
    });
}

export function leadsSomewhere(root: string, target: string): boolean {
  const [file = "", anchor] = target.split("#");
  const path = join(root, file);
  if (!existsSync(path)) return false;
  if (anchor === undefined) return true;
  const headings = readFileSync(path, "utf8").match(/(?<=^#+ ).*/gm) ?? [];
  return headings.some((heading) => anchorOf(heading) === anchor);
}

/** As GitHub makes them. */
function anchorOf(heading: string): string {
  return heading
    .toLowerCase()
    .replace(/[^\w -]/g, "")
    .replaceAll(" ", "-");
}
