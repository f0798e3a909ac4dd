import type { JSX } from "preact";

import { linkTo } from "./catalog";
import { Finding } from "./finding";
import { GROUPS, type Verdict } from "./verdict";

function Entry({ product, group, reasons }: Verdict): JSX.Element {
  return (
    <article>
      <h3>
        <a href={linkTo(product.homepage)}>{product.name}</a> <span class="muted">{product.licence}</span>
      </h3>
      <ul class="reasons">
        {reasons.map(({ question, answer, topic }) => (
          <li key={`${question.id} ${answer.id} ${topic.id}`}>
            {topic.label}: <Finding product={product} topic={topic} /> <span>{product.facts[topic.id]?.note}</span>{" "}
            <code>
              {question.id}={answer.id}
            </code>
          </li>
        ))}
      </ul>
      {product.remarks.length > 0 && (
        <details open={group !== "ruled_out" && reasons.length > 0}>
          <summary>Remarks</summary>
          {product.remarks.map(({ note, source }) => (
            <p key={note}>
              {note} {source && <a href={linkTo(source)}>Source</a>}
            </p>
          ))}
        </details>
      )}
    </article>
  );
}

export function Results({ verdicts }: { verdicts: Verdict[] }): JSX.Element {
  return (
    <div id="results" tabIndex={-1}>
      {GROUPS.map(({ id, title, meaning }) => {
        const members = verdicts.filter(({ group }) => group === id);
        return (
          <section key={id} id={`group-${id}`} class={id}>
            <h2>
              {title} ({members.length}) <span class="muted">{meaning}</span>
            </h2>
            {members.map((verdict) => (
              <Entry key={verdict.product.id} {...verdict} />
            ))}
          </section>
        );
      })}
    </div>
  );
}
