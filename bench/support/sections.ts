/** Runs the sections that the arguments name, or all of them. */
export async function runSections(sections: Record<string, () => Promise<void>>): Promise<void> {
  const names = Object.keys(sections);
  const chosen = process.argv.slice(2);
  for (const name of chosen.length > 0 ? chosen : names) {
    const section = sections[name];
    if (!section) throw new Error(`There is no section ${name}. There are: ${names.join(", ")}.`);
    await section();
  }
}
