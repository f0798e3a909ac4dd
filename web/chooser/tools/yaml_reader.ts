// Takes YAML apart, and keeps each fault with its line so that one run shows them all.
import { isCollection, isMap, isScalar, isSeq, LineCounter, parseDocument, type ParsedNode, type Scalar } from "yaml";

import { either } from "../page/catalog";

export type Node = ParsedNode | null | undefined;

// Every value is then text, and its key decides what it means.
const OPTIONS = { schema: "failsafe", prettyErrors: false, uniqueKeys: false };
const isValid = (text: string): boolean => parseDocument(text, OPTIONS).errors.length === 0;

// A missing quote or brace, or too little indentation, is noticed only on a later line.
function lineToBlame(lines: string[], noticed: number): number {
  const badByItself = lines.slice(0, noticed).findIndex((line) => /^[^#]*[{}"]/.test(line) && !isValid(line.trim()));
  if (badByItself >= 0) return badByItself + 1;
  let before = noticed - 1;
  while (before > 1 && /^\s*(#|$)/.test(lines[before - 1] ?? "")) before--;
  const isInTheWay = (line: number): boolean => isValid(lines.filter((_, at) => at + 1 !== line).join("\n"));
  return [noticed, before].find(isInTheWay) ?? noticed;
}

export class YamlReader {
  readonly root: Node;
  readonly faults: { line: number; text: string }[] = [];
  private readonly lines = new LineCounter();
  private readonly file: string;

  constructor(file: string) {
    // As the command's reader does, it takes any line end, and a pasted no-break space for a space.
    const text = file.replace(/\r\n?/g, "\n").replaceAll("\u00a0", " ");
    this.file = text;
    const document = parseDocument(text, { ...OPTIONS, lineCounter: this.lines });
    this.root = document.contents;
    const [error] = document.errors;
    if (!error) return;
    const line = lineToBlame(text.split("\n"), this.lines.linePos(error.pos[0]).line);
    const fix =
      'indent it with spaces like its neighbours, put text in "straight quotes" with commas between, ' +
      "put a space after each key's colon, and close each { on its line";
    this.faults.push({ line, text: `this is not valid YAML (${error.message}); ${fix}` });
  }

  lineOf(node: Node): number {
    return node ? this.lines.linePos(node.range[0]).line : 1;
  }

  refuse(node: Node, problem: string, fix: string): void {
    this.faults.push({ line: this.lineOf(node), text: `${problem}; ${fix}` });
  }

  keepToOneLine(key: Node, value: Node): void {
    if (value && this.lines.linePos(value.range[1] - 1).line > this.lineOf(key)) {
      this.refuse(key, "this takes several lines", 'write it on one, as in {value: true, source: "https://..."}');
    }
  }

  // The command's reader fails on some bare text, such as an address with a ?, and takes some escapes otherwise.
  private keepToPlainText(node: Scalar.Parsed): string {
    const text = String(node.value);
    const written = this.file.slice(node.range[0], node.range[1]);
    const hasEscape = node.type === "QUOTE_DOUBLE" && written.replace(/\\["\\]/g, "").includes("\\");
    const unseen = /\p{Cf}/u.exec(text)?.[0];
    if (hasEscape || /\p{Cc}/u.test(text)) {
      const fix = "keep it on one line, type each character as itself, and write a backslash twice";
      this.refuse(node, "this text has a line break or an escape", fix);
    } else if (unseen) {
      this.refuse(node, `this text has an invisible character after '${text.split(unseen)[0]}'`, "remove it");
    } else if (node.type === "PLAIN" && (!/^\w[\w./:-]*$/.test(text) || /^null$/i.test(text))) {
      this.refuse(node, `'${text}' has no quotes`, 'put it in "straight quotes"');
    }
    return text;
  }

  // In these four, undefined is a key that was left out, which `fields` has already judged.
  text(node: Node): string {
    if (isScalar(node) && String(node.value).trim() !== "") return this.keepToPlainText(node);
    if (isCollection(node)) this.refuse(node, "this is not a single text", 'write one, in "quotes"');
    else if (node !== undefined) this.refuse(node, "text is missing here", 'write it in "quotes", or remove its key');
    return "";
  }

  oneOf(node: Node, what: string, allowed: string[], more = ""): string {
    const word = this.text(node);
    if (word && !allowed.includes(word)) this.refuse(node, `'${word}' is not ${what}`, `use ${either(allowed)}${more}`);
    return word;
  }

  list(node: Node): Node[] {
    if (isSeq(node)) return node.items;
    if (node !== undefined) this.refuse(node, "this is not a list", "write [a, b], or a line with - for each");
    return [];
  }

  entries(node: Node, form = "key: value, key: value"): [key: Node, value: Node][] {
    if (!isMap(node)) {
      if (node !== undefined) this.refuse(node, "this is not keys and values", `write {${form}}`);
      return [];
    }
    const keys = node.items.map(({ key }) => key);
    this.refuseRepeats(keys);
    return node.items.map(({ key, value }) => [key, value]);
  }

  refuseRepeats(names: Node[]): void {
    const seen = new Map<string, Node>();
    for (const node of names) {
      if (!isScalar(node)) continue;
      const name = String(node.value).toLowerCase();
      if (!seen.has(name)) seen.set(name, node);
      else this.refuse(node, `'${name}' is already on line ${this.lineOf(seen.get(name))}`, "keep one of the two");
    }
  }

  fields<Key extends string>(node: Node, required: Key[], optional: Key[] = []): Partial<Record<Key, Node>> {
    const found: Partial<Record<Key, Node>> = {};
    const keys = [...required, ...optional];
    const likelyFix = isMap(node) && node.flow ? 'and put text with commas in "quotes"' : "or mend its indentation";
    for (const [key, value] of this.entries(node, required.map((key) => `${key}: ...`).join(", "))) {
      const name = this.text(key) as Key;
      if (!keys.includes(name)) this.refuse(key, `'${name}' is not a key here`, `use ${either(keys)}, ${likelyFix}`);
      else if (!value) this.refuse(key, `'${name}' has no value`, `write ${name}: VALUE`);
      else found[name] = value;
    }
    for (const name of isMap(node) ? required : []) {
      if (!(name in found)) this.refuse(node, `'${name}' is missing`, `add ${name}: "..."`);
    }
    return found;
  }
}
