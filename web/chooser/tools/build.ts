// Usage: build CATALOG FOLDER, from the repository's root. scripts/build-chooser runs it.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";

import { buildSync } from "esbuild";

import { isOnTheWeb, linkTo, type Catalog } from "../page/catalog";
import { chooserPage, sourcePage } from "./html";
import { linesOf } from "./own_sources";
import { readCatalog } from "./read_catalog";
import { YamlReader } from "./yaml_reader";

const CREDIT = "/* Includes Preact, (c) Jason Miller, under the MIT licence. */";

function checkedCatalog(file: string): Catalog {
  const text = readFileSync(file, "utf8");
  const yaml = new YamlReader(text);
  const garbled = text.split("\n").findIndex((line) => /[^\P{Cc}\t\r]|\ufffd/u.test(line));
  if (garbled >= 0) {
    const fault = "this line is not plain UTF-8 text; save the file as UTF-8, with no control characters";
    yaml.faults.splice(0, Infinity, { line: garbled + 1, text: fault });
  }
  const catalog = yaml.faults.length === 0 && readCatalog(yaml, ".");
  if (catalog && yaml.faults.length === 0) return catalog;
  const name = relative(".", file).startsWith("..") ? file : relative(".", file);
  const faults = yaml.faults.sort((a, b) => a.line - b.line).map(({ line, text }) => `${name}:${line}: ${text}`);
  console.error([...new Set(faults)].join("\n"));
  process.exit(1);
}

function bundled(name: string): string {
  const entryPoints = [`web/chooser/page/${name}`];
  const { outputFiles } = buildSync({
    entryPoints,
    bundle: true,
    minify: true,
    target: "es2022",
    banner: { js: CREDIT },
    write: false,
  });
  return outputFiles.map(({ text }) => text).join("");
}

function ownFiles({ products }: Catalog): Set<string> {
  const sources = products.flatMap(({ homepage, facts, remarks }) => [
    homepage,
    ...[...Object.values(facts), ...remarks].flatMap(({ source }) => source ?? []),
  ]);
  return new Set(sources.filter((source) => !isOnTheWeb(source)).map((source) => source.replace(/#.*/, "")));
}

const [file = "", folder = ""] = process.argv.slice(2);
const catalog = checkedCatalog(file);
const pages = new Map([["index.html", chooserPage(catalog, bundled("style.css"), bundled("main.tsx"))]]);
for (const path of ownFiles(catalog)) pages.set(linkTo(path), sourcePage(path, linesOf(".", path) ?? []));
for (const [path, text] of pages) {
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  writeFileSync(join(folder, path), text);
}
const facts = catalog.products.flatMap((product) => Object.keys(product.facts));
console.error(
  `valid: ${catalog.products.length} schedulers, ${facts.length} facts, ${catalog.questions.length} questions`,
);
console.log(join(folder, "index.html"));
