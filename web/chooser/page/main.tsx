import { render, type JSX } from "preact";

import { answersInQuery, pairs, readAddress, type Answers } from "./address";
import type { Catalog } from "./catalog";
import { Comparison } from "./comparison";
import { Choices } from "./questions";
import { Results } from "./results";
import { GROUPS, judge, needsOf, type Verdict } from "./verdict";

const catalog = JSON.parse(document.getElementById("catalog")?.textContent ?? "") as Catalog;

function go(answers: Answers): void {
  const hash = pairs(catalog, answers).join("&");
  if (hash === location.hash.slice(1)) return;
  history.pushState(null, "", `#${hash}`);
  show();
  showBestResults();
}

// Scrolling down to the last questions takes the list beside them along, and its top is what an answer changes.
function showBestResults(): void {
  const [bar, questions, results] = ["nav", "#questions", "#results"].map((part) =>
    document.querySelector(part)?.getBoundingClientRect(),
  );
  if (bar && questions && results && results.left >= questions.right && results.top < bar.bottom)
    scrollBy(0, results.top - bar.bottom);
}

// Not a link, since the address is for the answers.
function jumpTo(id: string): void {
  const part = document.getElementById(id);
  part?.focus({ preventScroll: true });
  part?.scrollIntoView();
}

function Bar({ verdicts }: { verdicts: Verdict[] }): JSX.Element {
  return (
    <nav aria-label="Parts of the page">
      <p role="status">
        {GROUPS.map(({ id, title }) => (
          <span key={id} class={id}>
            {verdicts.filter(({ group }) => group === id).length} {title.toLowerCase()}{" "}
          </span>
        ))}
      </p>
      <div>
        <button onClick={() => jumpTo("questions")}>Questions</button>
        <button onClick={() => jumpTo("results")}>Results</button>
        <button onClick={() => jumpTo("comparison")}>Table</button>
        <button onClick={() => go(new Map())}>Clear</button>
      </div>
    </nav>
  );
}

function Page({ hash }: { hash: string }): JSX.Element {
  const { answers, problems } = readAddress(catalog, hash);
  const needs = needsOf(catalog, answers);
  const verdicts = catalog.products.map((product) => judge(product, needs));
  return (
    <>
      <header>
        <h1>Which batch scheduler meets your needs?</h1>
        <p>
          Answer what matters to you, and skip the rest. The address keeps your answers. Each <i>yes</i>, <i>partly</i>{" "}
          and <i>no</i> links to its source.
        </p>
        <p class="muted">
          {catalog.notice} Collected on {catalog.collected}.
        </p>
      </header>
      <Bar verdicts={verdicts} />
      <main>
        {problems.length > 0 && (
          <div role="alert">
            Part of the address was left out:
            <ul>
              {problems.map((problem) => (
                <li key={problem}>{problem}</li>
              ))}
            </ul>
          </div>
        )}
        <div class="columns">
          <form
            id="questions"
            aria-label="Questions"
            autocomplete="off"
            tabIndex={-1}
            onSubmit={(event) => event.preventDefault()}
          >
            {catalog.questions.map((question) => (
              <Choices
                key={question.id}
                question={question}
                given={answers.get(question) ?? []}
                onChange={(given) => go(new Map(answers).set(question, given))}
              />
            ))}
          </form>
          <Results verdicts={verdicts} />
        </div>
        <Comparison topics={catalog.topics} needs={needs} verdicts={verdicts} />
      </main>
      <footer>
        <p>
          In a terminal: <code>{["gangway choose", ...pairs(catalog, answers)].join(" ")}</code>
        </p>
        <p>
          Is a fact wrong or missing? It is one line of <code>catalog/schedulers.yaml</code> in Gangway's repository.
          Send a pull request with its source.
        </p>
      </footer>
    </>
  );
}

function show(): void {
  render(<Page hash={location.hash} />, document.body);
}

const typed = answersInQuery(catalog, location.search);
if (typed && !location.hash) history.replaceState(null, "", `${location.pathname}#${typed}`);
addEventListener("hashchange", show);
show();
