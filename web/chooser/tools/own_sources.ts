// Sources that are files of this repository: PATH, or PATH#NAME for a test, a function or a heading in it.
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";

// Null unless it is a file, named from the root and inside it.
export function linesOf(root: string, path: string): string[] | null {
  if (!/^\w[\w.-]*(\/\w[\w.-]*)*$/.test(path)) return null;
  const file = join(root, path);
  try {
    return statSync(file).isFile() ? readFileSync(file, "utf8").split(/\r?\n/) : null;
  } catch {
    return null;
  }
}

// The name that the line defines: a Python function's, a GoogleTest's SUITE.NAME, or a heading's as GitHub spells it.
export function nameOn(path: string, line: string): string | undefined {
  if (path.endsWith(".md")) {
    const heading = /^#+ (.*)/.exec(line)?.[1];
    return heading
      ?.toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-");
  }
  return /^def (\w+)\(/.exec(line)?.[1] ?? /^TEST\w*\((\w+), (\w+)\)/.exec(line)?.slice(1).join(".");
}

export const isTestOrBenchmark = (path: string): boolean => /^(tests|bench)\//.test(path) && !path.endsWith(".md");
