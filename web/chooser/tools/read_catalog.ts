// Checks catalog/schedulers.yaml, and gives it in the page's form.
import { isOnTheWeb, spellings } from "../page/catalog";
import type { Answer, Catalog, Fact, Product, Question, Topic } from "../page/catalog";
import { isTestOrBenchmark, linesOf, nameOn } from "./own_sources";
import type { Node, YamlReader } from "./yaml_reader";

const OWN_PRODUCT = "gangway";

class CatalogReader {
  private topics: Topic[] = [];
  // `not_applicable` meets a need, so only these facts may have it.
  private readonly mayNotApply = new Set<string>();

  constructor(
    private readonly yaml: YamlReader,
    private readonly root: string,
  ) {}

  catalog(): Catalog {
    const { yaml } = this;
    const given = yaml.fields(yaml.root, ["schema", "collected", "notice", "facts", "questions", "schedulers"]);
    yaml.oneOf(given.schema, "a known schema", ["1"]);
    this.topics = yaml.entries(given.facts).map(([id, topic]) => this.topic(id, topic));
    const asked = yaml.list(given.questions).map((node) => yaml.fields(node, ["id", "asks", "answers"], ["several"]));
    const listed = yaml
      .list(given.schedulers)
      .map((node) => yaml.fields(node, ["id", "name", "licence", "homepage", "facts"], ["remarks"]));
    yaml.refuseRepeats(asked.map(({ id }) => id));
    yaml.refuseRepeats(listed.map(({ id }) => id));
    yaml.refuseRepeats(listed.map(({ name }) => name));
    return {
      collected: this.matching(given.collected, /^\d{4}-\d\d-\d\d$/, "a date", "write YYYY-MM-DD"),
      notice: yaml.text(given.notice),
      topics: this.topics,
      questions: asked.map((fields) => this.question(fields)),
      products: listed
        .map((fields) => this.product(fields))
        .sort((a, b) => (a.name.toLowerCase() < b.name.toLowerCase() ? -1 : 1)),
    };
  }

  private matching(node: Node, pattern: RegExp, what: string, fix: string): string {
    const text = this.yaml.text(node);
    if (text && !pattern.test(text)) this.yaml.refuse(node, `'${text}' is not ${what}`, fix);
    return text;
  }

  private id(node: Node): string {
    return this.matching(node, /^[a-z\d]+(_[a-z\d]+)*$/, "an id", "use small letters and digits, joined by _");
  }

  private number(node: Node): number {
    return Number(this.matching(node, /^\d{1,9}$/, "a whole number", "write digits alone, as in 1500"));
  }

  private topicNamed(node: Node): Topic | undefined {
    const id = this.yaml.oneOf(
      node,
      "a fact",
      this.topics.map((topic) => topic.id),
    );
    return this.topics.find((topic) => topic.id === id);
  }

  private topic(id: Node, node: Node): Topic {
    const { yaml } = this;
    const { label, meaning, unit, may_not_apply } = yaml.fields(node, ["label", "meaning"], ["unit", "may_not_apply"]);
    const name = this.id(id);
    if (yaml.oneOf(may_not_apply, "a value of may_not_apply", ["true", "false"]) === "true") this.mayNotApply.add(name);
    return {
      id: name,
      label: yaml.text(label),
      meaning: yaml.text(meaning),
      unit: yaml.text(unit) || undefined,
    };
  }

  private question(given: Record<string, Node>): Question {
    const { yaml } = this;
    const answers: Answer[] = [];
    for (const [id, node] of yaml.entries(given.answers)) {
      const answer = this.answer(id, node);
      const shared = answers.flatMap(spellings).find((word) => spellings(answer).includes(word));
      if (shared) yaml.refuse(id, `'${shared}' also names an earlier answer`, "change its id, label or `also`");
      answers.push(answer);
    }
    const several = yaml.oneOf(given.several, "a value of several", ["true", "false"]) === "true";
    return { id: this.id(given.id), asks: yaml.text(given.asks), several, answers };
  }

  private answer(id: Node, node: Node): Answer {
    const { yaml } = this;
    const { label, also, needs, at_least, above } = yaml.fields(
      node,
      ["label"],
      ["needs", "at_least", "above", "also"],
    );
    const topics = yaml.list(needs).flatMap((need) => this.topicNamed(need) ?? []);
    if ([at_least, above].filter(Boolean).length !== Number(topics.some(({ unit }) => unit))) {
      yaml.refuse(
        id,
        "its bounds do not suit its needs",
        "give either at_least or above, and only if it needs a number",
      );
    }
    return {
      id: this.id(id),
      label: yaml.text(label),
      also: yaml.list(also).map((word) => this.id(word)),
      needs: topics.map((topic) => topic.id),
      least: above ? this.number(above) + 1 : this.number(at_least),
    };
  }

  private product(given: Record<string, Node>): Product {
    const { yaml } = this;
    const id = this.id(given.id);
    const isOwn = id === OWN_PRODUCT;
    const facts: Product["facts"] = {};
    for (const [key, node] of yaml.entries(given.facts)) {
      yaml.keepToOneLine(key, node);
      const topic = this.topicNamed(key);
      if (topic) facts[topic.id] = this.fact(topic, node, isOwn);
    }
    const remarks = yaml.list(given.remarks).map((node) => {
      const { note, source } = yaml.fields(node, ["note"], ["source"]);
      return { note: yaml.text(note), source: this.source(source, isOwn) || undefined };
    });
    const [name, licence] = [yaml.text(given.name), yaml.text(given.licence)];
    return { id, name, licence, homepage: this.source(given.homepage, isOwn), facts, remarks };
  }

  private fact(topic: Topic, node: Node, isOwn: boolean): Fact {
    const { yaml } = this;
    const given = yaml.fields(node, topic.unit ? ["value", "kind", "source"] : ["value", "source"], ["note"]);
    const values = ["true", "partial", "false", ...(this.mayNotApply.has(topic.id) ? ["not_applicable"] : [])];
    const kind = topic.unit
      ? yaml.oneOf(given.kind, "a kind of number", ["demonstrated", "limit"])
      : yaml.oneOf(given.value, "a value", values, ", or remove the line if it is unknown");
    const source = this.source(given.source, isOwn);
    if (!given.note && (topic.unit || kind === "partial")) {
      yaml.refuse(
        node,
        "'note' is missing",
        `add note: "..." to say what ${topic.unit ? "was measured" : "is lacking"}`,
      );
    }
    if (isOwn && source && kind !== "false" && !isTestOrBenchmark(source.replace(/#.*/, ""))) {
      yaml.refuse(node, `'${source}' is not a test or a benchmark`, "name the one in tests/ or bench/ that shows it");
    }
    const number = topic.unit ? this.number(given.value) : 0;
    return { kind: kind as Fact["kind"], number, source, note: yaml.text(given.note) || undefined };
  }

  private source(node: Node, isOwn: boolean): string {
    const { yaml } = this;
    if (!isOwn || isOnTheWeb(yaml.text(node))) {
      const address = /^https:\/\/[\w-]+(\.[\w-]+)+(:\d+)?([/?#]\S*)?$/;
      return this.matching(node, address, "an address", "give a public page's, with https:// and no spaces");
    }
    const source = yaml.text(node);
    const [path = "", name] = source.split(/#(.*)/);
    const lines = linesOf(this.root, path);
    if (source && !lines) yaml.refuse(node, `there is no file '${path}'`, "give its path from the repository's root");
    if (lines && name !== undefined && !lines.some((line) => nameOn(path, line) === name)) {
      yaml.refuse(
        node,
        `${path} has no '${name}'`,
        "name a test (SUITE.NAME for GoogleTest), function or heading in it",
      );
    }
    return source;
  }
}

// The result is sound only if `yaml` has no faults afterwards. `root` is the repository's.
export const readCatalog = (yaml: YamlReader, root: string): Catalog => new CatalogReader(yaml, root).catalog();
