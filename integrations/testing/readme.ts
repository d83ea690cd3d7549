import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Writes the example in a package's README to a file beside it, and gives that file's path. */
export function extractExample(packageFolder: string, fileName: string): string {
  const example = /^```ts\n(.*?)^```/ms.exec(readFileSync(join(packageFolder, "README.md"), "utf8"));
  if (!example) throw new Error("The README has no example");
  const path = join(packageFolder, fileName);
  writeFileSync(path, example[1]);
  return path;
}
