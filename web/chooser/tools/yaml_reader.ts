// Takes YAML apart, and keeps each fault with its line so that one run shows them all.
import { isMap, isScalar, isSeq, LineCounter, parseDocument, type ParsedNode, type Scalar } from "yaml";

import { either } from "../page/catalog";

export type Node = ParsedNode | null | undefined;

export class YamlReader {
  readonly root: Node;
  readonly faults: { line: number; text: string }[] = [];
  private readonly lines = new LineCounter();

  constructor(file: string) {
    // As the command's reader does, it takes any line end, and a pasted no-break space for a space.
    const text = file.replace(/\r\n?/g, "\n").replaceAll("\u00a0", " ");
    // Every value is then text, and its key decides what it means.
    const options = { schema: "failsafe", lineCounter: this.lines, prettyErrors: false, uniqueKeys: false };
    const document = parseDocument(text, options);
    this.root = document.contents;
    const [error] = document.errors;
    if (!error) return;
    // A missing quote or brace is noticed only on a later line, so blame the first that is bad by itself.
    const isBad = (line: string): boolean =>
      /^[^#]*[{}"]/.test(line) && parseDocument(line.trim(), options).errors.length > 0;
    const noticed = this.lines.linePos(error.pos[0]).line;
    const line = text.split("\n").slice(0, noticed).findIndex(isBad) + 1 || noticed;
    const fix = 'indent with spaces, put text in "straight quotes" with commas between, and close each { on its line';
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
    if (/[\p{Cc}\u00a0]/u.test(text)) {
      this.refuse(node, "this text has a line break or an escape", "keep it on one line, and write a backslash twice");
    } else if (node.type === "PLAIN" && (!/^\w[\w./:-]*$/.test(text) || /^null$/i.test(text))) {
      this.refuse(node, `'${text}' has no quotes`, 'put it in "straight quotes"');
    }
    return text;
  }

  // In these four, undefined is a key that was left out, which `fields` has already judged.
  text(node: Node): string {
    if (isScalar(node) && String(node.value).trim() !== "") return this.keepToPlainText(node);
    if (node !== undefined) this.refuse(node, "text is missing here", 'write it in "quotes", or remove its key');
    return "";
  }

  oneOf(node: Node, what: string, allowed: string[]): string {
    const word = this.text(node);
    if (word && !allowed.includes(word)) this.refuse(node, `'${word}' is not ${what}`, `use ${either(allowed)}`);
    return word;
  }

  list(node: Node): Node[] {
    if (isSeq(node)) return node.items;
    if (node !== undefined) this.refuse(node, "this is not a list", "write [a, b], or a line with - for each");
    return [];
  }

  entries(node: Node): [key: Node, value: Node][] {
    if (!isMap(node)) {
      if (node !== undefined) this.refuse(node, "this is not keys and values", "write {key: value, key: value}");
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
    for (const [key, value] of this.entries(node)) {
      const name = this.text(key) as Key;
      if (!keys.includes(name))
        this.refuse(key, `'${name}' is not a key here`, `use ${either(keys)}, and put text with commas in "quotes"`);
      else if (!value) this.refuse(key, `'${name}' has no value`, `write ${name}: VALUE`);
      else found[name] = value;
    }
    for (const name of isMap(node) ? required : []) {
      if (!(name in found)) this.refuse(node, `'${name}' is missing`, `add ${name}: "..."`);
    }
    return found;
  }
}
