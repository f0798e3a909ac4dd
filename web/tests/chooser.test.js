// The catalog's check, and the chooser's page in Chromium, beside `gangway choose`.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";

import { parse } from "yaml";

import { build, PATIENCE, startBrowser } from "./site.js";

const root = fileURLToPath(new URL("../..", import.meta.url));
const TEXT = readFileSync(join(root, "catalog/schedulers.yaml"), "utf8");
const CATALOG = parse(TEXT);
const GROUPS = ["fit", "unsure", "ruled_out"];
const scratch = mkdtempSync(join(tmpdir(), "gangway-chooser."));
const run = (program, ...words) => spawnSync(program, words, { encoding: "utf8", timeout: PATIENCE });
let browser, site;

function buildSite(name, text) {
  const [file, folder] = [join(scratch, `${name}.yaml`), join(scratch, name)];
  writeFileSync(file, text);
  const index = join(folder, "index.html");
  return {
    ...run(join(root, "scripts/build-chooser"), "--catalog", file, folder),
    index,
    url: pathToFileURL(index).href,
  };
}

before(async () => {
  site = buildSite("the site", TEXT);
  assert.equal(site.status, 0, site.stderr);
  browser = await startBrowser();
});

after(async () => {
  await browser?.close();
  rmSync(scratch, { recursive: true });
});

// The page may not throw, break its policy or fetch anything.
function scenario(name, body, options = {}) {
  test(name, async () => {
    const context = await browser.newContext(options);
    context.setDefaultTimeout(PATIENCE);
    const page = await context.newPage();
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (line) => line.type() === "error" && faults.push(line.text()));
    page.on("request", (request) => request.isNavigationRequest() || faults.push(request.url()));
    try {
      await body(page);
      assert.deepEqual(faults, []);
    } finally {
      await context.close();
    }
  });
}

// Runs in the page, whose own listener has drawn it by the time this one hears.
async function goTo(hash) {
  if (location.hash.slice(1) === hash) return;
  location.hash = hash;
  await new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
}

// Runs in the page.
function shown(groups) {
  const all = (parent, selector) => [...parent.querySelectorAll(selector)];
  const reason = (item) => [item.textContent, item.querySelector("a")?.getAttribute("href") ?? null];
  const entry = (article) => [article.querySelector("h3 a").textContent, all(article, ".reasons li").map(reason)];
  return groups.map((group) => all(document, `#group-${group} article`).map(entry));
}

const linkTo = (source) => (/^https:/.test(source) ? source : `sources/${source.replace(/#|$/, ".html$&")}`);
const choice = (page, question, answer) => page.locator(`input[name=${question}][value="${answer}"]`);
const chosen = (page) =>
  page.$$eval("#questions :checked", (all) =>
    all.filter(({ value }) => value).map((one) => `${one.name}=${one.value}`),
  );

async function agreesWithTheCommand(page, ...words) {
  const done = run(join(build, "bin/gangway"), "choose", "--json", ...words);
  assert.equal(done.status, 0, done.stderr);
  const results = JSON.parse(done.stdout);
  const reason = ({ message, note, question, answer, source }) => [
    `${message} ${note ?? ""} ${question}=${answer}`,
    source && linkTo(source),
  ];
  const wanted = GROUPS.map((group) => results[group].map(({ name, reasons }) => [name, reasons.map(reason)]));
  assert.deepEqual(await page.evaluate(shown, GROUPS), wanted, words.join(" "));
  return results;
}

// The manual's table of groups, straight from the file.
function groupByTheManual({ facts }, answers) {
  const rules = CATALOG.questions.flatMap((question) => (answers[question.id] ?? []).map((id) => question.answers[id]));
  const unmet = rules.flatMap(({ needs = [], at_least, above }) =>
    needs
      .map((id) => facts[id] ?? {})
      .filter(
        ({ value, kind }) => !(kind ? value >= at_least || value > above : [true, "not_applicable"].includes(value)),
      ),
  );
  if (unmet.some(({ value, kind }) => value === false || kind === "limit")) return "ruled_out";
  return unmet.length > 0 ? "unsure" : "fit";
}

// Every answer alone, then seeded sets of few or many, spelled as people might.
function* setsOfAnswers(count) {
  let seed = 20261225;
  const below = (bound) => (seed = (seed * 48271) % 2147483647) % bound;
  const pick = (all) => all[below(all.length)];
  const mangled = (word) =>
    pick([word, word.toUpperCase(), word.replaceAll("_", "-"), ` ${word.replaceAll("_", " ")} `]);
  const spelled = ([id, { label, also = [] }]) => mangled(pick([id, id, label, ...also]));
  for (const { id, answers } of CATALOG.questions) yield* Object.keys(answers).map((answer) => [`${id}=${answer}`]);
  for (let made = 0; made < count; made++) {
    const share = 1 + below(6);
    yield CATALOG.questions
      .filter(() => below(share) === 0)
      .map(({ id, several, answers }) => {
        const given = Array.from({ length: several ? 1 + below(3) : 1 }, () => spelled(pick(Object.entries(answers))));
        return `${mangled(id)}=${given.join(",")}`;
      });
  }
}

scenario("the page and the command give the same groups, order, reasons and sources", async (page) => {
  await page.goto(site.url);
  for (const words of setsOfAnswers(150)) {
    await page.evaluate(goTo, words.join("&").replaceAll(" ", "%20"));
    const results = await agreesWithTheCommand(page, ...words);
    assert.equal(Object.keys(results.answers).length, words.length);
    for (const product of CATALOG.schedulers) {
      const group = groupByTheManual(product, results.answers);
      assert.ok(
        results[group].some(({ id }) => id === product.id),
        `${product.id} is not ${group} for ${words}`,
      );
    }
  }
});

scenario("the list narrows, and the address keeps the answers through a reload and the back button", async (page) => {
  await page.goto(site.url);
  await page.getByRole("status").getByText(`${CATALOG.schedulers.length} fit`).waitFor();
  await choice(page, "windows", "compute").check();
  await page.locator("#group-ruled_out").getByRole("link", { name: "Gangway", exact: true }).waitFor();
  for (const arch of ["riscv64", "arm64", "x86_64", "riscv64"]) await choice(page, "arch", arch).click();
  await page.reload();
  assert.equal(new URL(page.url()).hash, "#windows=compute&arch=x86_64,arm64");
  assert.deepEqual(await chosen(page), ["windows=compute", "arch=x86_64", "arch=arm64"]);
  await agreesWithTheCommand(page, "windows=compute", "arch=x86_64,arm64");

  await choice(page, "windows", "").check();
  await agreesWithTheCommand(page, "arch=x86_64,arm64");
  await page.getByRole("button", { name: "Clear" }).click();
  assert.deepEqual(await chosen(page), []);
  await page.goBack();
  await page.goBack();
  await choice(page, "windows", "compute").and(page.locator(":checked")).waitFor();
  await agreesWithTheCommand(page, "windows=compute", "arch=x86_64,arm64");
});

scenario("a bad address keeps its good answers and names the rest", async (page) => {
  await page.goto(
    `${site.url}#gpu=<b>intel</b>&location=aws&location=gcp&__proto__=1&%E0%A4%A&&Backfill=YES&arch=arm64,z`,
  );
  assert.deepEqual(await chosen(page), ["arch=arm64", "backfill=yes"]);
  const alert = await page.getByRole("alert").textContent();
  for (const part of [
    "'<b>intel</b>' is not an answer to gpu; use no, nvidia",
    "'aws' and 'gcp'",
    "'__proto__'",
    "'z'",
  ])
    assert.ok(alert.includes(part), alert);
  await choice(page, "gpu", "amd").check();
  assert.equal(await page.getByRole("alert").count(), 0);
  await agreesWithTheCommand(page, "arch=arm64", "gpu=amd", "backfill=yes");
});

scenario("answers typed after a ? count, and other parameters do not", async (page) => {
  await page.goto(`${site.url}?utm_source=mail&GPU=amd&arch=x86_64,arm64`);
  assert.deepEqual(await chosen(page), ["arch=x86_64", "arch=arm64", "gpu=amd"]);
  assert.equal(await page.getByRole("alert").count(), 0);
  await page.getByRole("button", { name: "Clear" }).click();
  await page.reload();
  assert.deepEqual(await chosen(page), []);
});

scenario("the remarks that the command prints are in sight", async (page) => {
  await page.goto(site.url);
  for (const answer of ["backfill=yes", "windows=compute"]) {
    await page.evaluate(goTo, answer);
    const plain = (text) => text.replace(/\s+/g, " ");
    const printed = plain(run(join(build, "bin/gangway"), "choose", answer).stdout);
    const seen = plain(await page.locator("#results").innerText());
    const notes = CATALOG.schedulers.flatMap(({ remarks = [] }) => remarks.map(({ note }) => plain(note)));
    const among = (text) => notes.filter((note) => text.includes(note));
    assert.deepEqual(among(seen), among(printed));
    assert.ok(among(seen).length > 0);
  }
});

scenario("answering the last question shows what fits, and the question stays in place", async (page) => {
  await page.goto(site.url);
  const last = page.locator("#questions input").last();
  await last.scrollIntoViewIfNeeded();
  await page.evaluate(() => document.documentElement.scrollTo(0, 500));
  const place = await last.boundingBox();
  await last.check();
  const { y } = await page.locator("#group-fit").boundingBox();
  assert.ok(y > 0 && y < 100, `${y}`);
  assert.ok(Math.abs((await last.boundingBox()).y - place.y) < 2);
});

scenario("the table has every fact with its source and note, and no link for an unknown", async (page) => {
  await page.goto(`${site.url}#backfill=yes`);
  await page.getByLabel("Show notes").check();
  const names = await page.locator("thead th span").allTextContents();
  const rows = await page.$$eval("tbody tr", (all) =>
    all.map((row) => [
      row.dataset.fact,
      [...row.querySelectorAll("td")].map((cell) => [cell.firstChild.getAttribute("href"), cell.lastChild.textContent]),
    ]),
  );
  assert.deepEqual([...names].sort(), CATALOG.schedulers.map(({ name }) => name).sort());
  const cells = (id) =>
    names
      .map((name) => CATALOG.schedulers.find((product) => product.name === name).facts[id])
      .map((fact) => (fact ? [linkTo(fact.source), fact.note ?? ""] : [null, ""]));
  const order = [...new Set(["backfill", ...Object.keys(CATALOG.facts)])];
  assert.deepEqual(
    rows,
    order.map((id) => [id, cells(id)]),
  );
});

scenario("under a path of a host, each of Gangway's links opens the test that it names", async (page) => {
  const server = createServer((request, response) => {
    const file = join(scratch, "the site", request.url.replace(/^\/some\/path\//, "").replace(/^$/, "index.html"));
    const isThere = request.url.startsWith("/some/path/") && existsSync(file);
    response.writeHead(isThere ? 200 : 404, { "content-type": "text/html" }).end(isThere ? readFileSync(file) : "");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    await page.goto(`http://127.0.0.1:${server.address().port}/some/path/`);
    const links = new Set(await page.$$eval("a:not([href^=https])", (all) => all.map(({ href }) => href)));
    assert.ok(links.size > 10);
    for (const link of links) {
      await page.goto(link);
      const [, path, name] = /sources\/(.*)\.html#?(.*)/.exec(link);
      assert.equal(await page.locator("pre").textContent(), readFileSync(join(root, path), "utf8"));
      if (name) assert.equal(await page.locator(":target").getAttribute("id"), name);
    }
  } finally {
    server.close();
    server.closeAllConnections();
  }
});

scenario("the keyboard alone answers and reaches the table", async (page) => {
  await page.goto(site.url);
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await press("Tab", "Enter", "Tab", "ArrowRight", "Tab", "Tab", "ArrowRight", "ArrowRight", "Tab", "Tab", "Space");
  assert.deepEqual(await chosen(page), ["task_duration=seconds_to_minutes", "windows=compute", "arch=arm64"]);
  await page.getByRole("button", { name: "Table" }).press("Enter");
  await press("Tab", "Space");
  await page.locator("table.with-notes").waitFor();
});

scenario(
  "on a phone nothing is wider than the screen, and the counts stay in sight",
  async (page) => {
    await page.goto(`${site.url}#task_duration=seconds_to_minutes&windows=compute_and_controller&${"x".repeat(70)}`);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 320);
    await choice(page, "kubernetes_native", "yes").tap();
    const { y } = await page.getByRole("status").boundingBox();
    assert.ok(y >= 0 && y < 100, `${y}`);
    assert.equal((await chosen(page)).length, 3);
    const question = await choice(page, "kubernetes_native", "yes").boundingBox();
    assert.ok(question.y > y && question.y < 640, `${question.y}`);
  },
  { viewport: { width: 320, height: 640 }, isMobile: true, hasTouch: true },
);

scenario(
  "in a narrow window, the keyboard's link in the table is never hidden",
  async (page) => {
    await page.goto(site.url);
    await page.getByRole("region", { name: "Comparison" }).focus();
    for (const key of [...Array(30).fill("Tab"), ...Array(29).fill("Shift+Tab")]) {
      await page.keyboard.press(key);
      const hidden = await page.evaluate(() => {
        const link = document.activeElement;
        const { left, right, top, bottom } = link.getBoundingClientRect();
        const isSeen = [left + 2, right - 2].every((x) => document.elementFromPoint(x, (top + bottom) / 2) === link);
        return isSeen ? null : link.ariaLabel;
      });
      assert.equal(hidden, null);
    }
  },
  { viewport: { width: 360, height: 700 } },
);

scenario("a new question takes only data, which stays text, in a file as Windows saves it", async (page) => {
  const note = "</script><b>Größe</b> & $& more";
  const text = TEXT.replace("\nfacts:\n", '\nfacts:\n  tape: {label: "Tape", meaning: "Drives."}\n')
    .replace("\nquestions:\n", '$&  - {id: tape, asks: "Tape?", answers: {lto: {label: "LTO", needs: [tape]}}}\n')
    .replace(
      "    facts:\n",
      (line) => `${line}      tape: {value: true, source: "https://a.test/", note: "${note}"}\n`,
    );
  const changed = buildSite("tape", `\ufeff${text.replaceAll("\n", "\r\n")}`);
  assert.equal(changed.status, 0, changed.stderr);
  await page.goto(changed.url);
  await choice(page, "tape", "lto").check();
  const [fit, , ruledOut] = await page.evaluate(shown, GROUPS);
  assert.deepEqual(
    [fit, ruledOut],
    [[[CATALOG.schedulers[0].name, [[`Tape: yes ${note} tape=lto`, "https://a.test/"]]]], []],
  );
});

const SOURCE = 'source: "https://a.test/"';
const product = (id) => [
  `  - id: ${id}`,
  `    name: ${id}`,
  "    licence: MIT",
  "    homepage: https://a.test/",
  "    facts:",
];

// A catalog of its own, so that no correction of the real one can break these tests.
// A row is a line, or [text, its fault, its indentation].
function checkLines(questions, ...products) {
  const facts = ["a", "b", "c", "d", "e", "f"].map((id) => `  ${id}: {label: A, meaning: A}`);
  const head = ["schema: 1", "collected: 2026-01-01", "notice: A", "facts:", "  rate: {label: A, meaning: A, unit: A}"];
  const rows = [
    ...head,
    ...facts,
    "questions:",
    "  - id: q",
    "    asks: A",
    "    answers:",
    ...questions,
    "schedulers:",
    ...products,
  ];
  const text = rows.map((row) => (Array.isArray(row) ? `${row[2] ?? "      "}${row[0]}` : row)).join("\n");
  const wanted = rows.flatMap((row, at) => (Array.isArray(row) && row[1] ? `bad.yaml:${at + 1}: ${row[1]}` : []));
  const { status, stderr, index } = buildSite("bad", text);
  for (const fault of wanted) assert.ok(stderr.includes(fault), `${fault} is not in\n${stderr}`);
  assert.deepEqual([status, stderr.trim().split("\n").length, existsSync(index)], [1, wanted.length, false], stderr);
}

test("the check names the line and the fix of every fault", () => {
  checkLines(
    [
      ["one: {label: One, needs: [z]}", "'z' is not a fact; use rate, a, b"],
      ["two: {label: One}", "'one' also names an earlier answer; change"],
      ["three: {label: Three, needs: [rate]}", "its bounds do not suit its needs; give either at_least or above"],
    ],
    ...product("other"),
    [`a: {value: yes, ${SOURCE}}`, "'yes' is not a value; use true, partial or false"],
    ["b: {value: true}", "'source' is missing; add source"],
    ['c: {value: true, source: "our manual"}', "'our manual' is not an address; give"],
    [`d: {value: partial, ${SOURCE}}`, "'note' is missing; add note"],
    [`e: {value: true, ${SOURCE}, notes: A}`, "'notes' is not a key here; use value, source or note"],
    [`e: {value: true, ${SOURCE}}`, "'e' is already on line"],
    [`z: {value: true, ${SOURCE}}`, "'z' is not a fact; use rate, a, b"],
    [`rate: {value: "1,500", kind: limit, ${SOURCE}, note: A}`, "'1,500' is not a whole number; write digits"],
    ["f:", "this takes several lines; write it on one"],
    [`  {value: true, ${SOURCE}}`],
    ...product("gangway"),
    ["a: {value: true, source: tests/gone.py}", "there is no file 'tests/gone.py'; give its path"],
    ['b: {value: true, source: "tests/ports.py#gone"}', "tests/ports.py has no 'gone'; name a test"],
    ["c: {value: true, source: README.md}", "'README.md' is not a test or a benchmark; name the one"],
    [`d: {value: true, ${SOURCE}}`, "'https://a.test/' is not a test or a benchmark"],
    ["e: {value: false, source: tests/../README.md}", "there is no file 'tests/../README.md'"],
    ["f: {value: false, source: README.md}"],
    ["rate: {value: 5, source: bench/api.py, note: A}", "'kind' is missing; add kind"],
  );
});

test("the check refuses a fit without a yes, and text that the command would not read as the page does", () => {
  checkLines(
    [["one: {label: One}"]],
    ...product("other"),
    [`a: {value: not_applicable, ${SOURCE}}`, "'not_applicable' is not a value; use true, partial or false"],
    ["b: {value: true, source: https://a.test/?page=1}", "'https://a.test/?page=1' has no quotes; put it in"],
    [`c: {value: true, ${SOURCE}, note: “Curly”}`, "'“Curly”' has no quotes"],
    [`d: {value: partial, ${SOURCE}, note: null}`, "'null' has no quotes"],
    [`e: {value: true, ${SOURCE}, note: "In C:\\new"}`, "this text has a line break or an escape; keep it"],
    [`f: {value: true, ${SOURCE}, note: "In C:\\\\new, or \\"there\\"?"}`],
  );
});

test("the check says what to do about a vendor's likely slips", () => {
  checkLines(
    [["one: {label: One}"]],
    ...product("other"),
    [`a: {value: unknown, ${SOURCE}}`, "'unknown' is not a value; use true, partial or false, or remove the line"],
    ["b: true", "this is not keys and values; write {value: ..., source: ...}"],
    ['c: {value: true, source: ["https://a.test/", "https://b.test/"]}', "this is not a single text; write one"],
    [
      'd: {value: true, source: "https://a.test/\u200b"}',
      "this text has an invisible character after 'https://a.test/'",
    ],
    [`e: {value: true, ${SOURCE}, note: "As JSON has it: \\ud83d\\ude80"}`, "this text has a line break or an escape"],
    [`f: {value: true, ${SOURCE}, note: "As typed: 🚀"}`],
  );
});

test("a line that is pasted with the wrong indentation is the one blamed", () => {
  const fact = (id) => [`${id}: {value: true, ${SOURCE}}`];
  const check = (...rows) => checkLines([["one: {label: One}"]], ...product("other"), fact("a"), ...rows);
  for (const indent of ["", "    ", "        "])
    check([...fact("b"), "this is not valid YAML", indent], "", fact("c"), fact("d"));
  check([
    ...fact("b"),
    "'b' is not a key here; use id, name, licence, homepage, facts or remarks, or mend its",
    "    ",
  ]);
});

test("a missing quote, brace or comma is blamed on its own line", () => {
  for (const line of [
    `a: {value: true, ${SOURCE.slice(0, -1)}}`,
    `a: {value: true, ${SOURCE}`,
    `a: {${SOURCE} value: true}`,
  ])
    checkLines(
      [["one: {label: One}"]],
      ...product("other"),
      [line, "this is not valid YAML"],
      [`b: {value: true, ${SOURCE}}`],
    );
});
