import type { JSX } from "preact";
import { useState } from "preact/hooks";

import type { Topic } from "./catalog";
import { Finding } from "./finding";
import { GROUPS, type Need, type Verdict } from "./verdict";

interface Props {
  topics: Topic[];
  needs: Need[];
  verdicts: Verdict[];
}

// A browser leaves a focused link where it is if any of it shows. Under a pointer, it must not move.
function showWhole({ target }: Event): void {
  if (target instanceof Element && target.matches(":focus-visible"))
    target.scrollIntoView({ block: "nearest", inline: "nearest" });
}

export function Comparison({ topics, needs, verdicts }: Props): JSX.Element {
  const [withNotes, setWithNotes] = useState(false);
  const columns = GROUPS.flatMap(({ id, title }) =>
    verdicts.filter(({ group }) => group === id).map((verdict) => ({ ...verdict, title })),
  );
  const needed = topics.filter((topic) => needs.some((need) => need.topic === topic));
  return (
    <section id="comparison" tabIndex={-1}>
      <h2>
        Comparison{" "}
        <span class="muted">
          Each fact links to its source. Do not rank by how many are known, or by the figures, which measure different
          things.
        </span>
      </h2>
      <label>
        <input type="checkbox" checked={withNotes} onChange={() => setWithNotes(!withNotes)} />
        Show notes and meanings
      </label>
      <div class="sheet" role="region" aria-label="Comparison" tabIndex={0}>
        <table class={withNotes ? "with-notes" : ""} onFocusIn={showWhole}>
          <thead>
            <tr>
              <td />
              {columns.map(({ product, group, title }) => (
                <th key={product.id} scope="col" class={group}>
                  <span>{product.name}</span> <small>{title}</small>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {[...new Set([...needed, ...topics])].map((topic) => (
              <tr key={topic.id} data-fact={topic.id} class={needed.includes(topic) ? "needed" : ""}>
                <th scope="row" title={topic.meaning}>
                  {topic.label} {needed.includes(topic) && <small>needed</small>}
                  {withNotes && <p>{topic.meaning}</p>}
                </th>
                {columns.map(({ product }) => (
                  <td key={product.id}>
                    <Finding product={product} topic={topic} />
                    {withNotes && <p>{product.facts[topic.id]?.note}</p>}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </section>
  );
}
