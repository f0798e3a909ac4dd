import type { JSX } from "preact";

import { linkTo, type Fact, type Product, type Topic } from "./catalog";

const WORDS = { true: "yes", partial: "partly", false: "no", not_applicable: "does not apply" };

function finding(fact: Fact, topic: Topic): string {
  if (fact.kind === "demonstrated") return `${fact.number} ${topic.unit} shown`;
  return fact.kind === "limit" ? `at most ${fact.number} ${topic.unit}` : WORDS[fact.kind];
}

// What is known of one product on one topic, as a link to its source.
export function Finding({ product, topic }: { product: Product; topic: Topic }): JSX.Element {
  const fact = product.facts[topic.id];
  if (!fact) return <span class="finding unknown">unknown</span>;
  const words = finding(fact, topic);
  return (
    <a
      class={`finding is-${fact.kind}`}
      href={linkTo(fact.source)}
      title={fact.note}
      aria-label={`${words}: the source for ${product.name}, ${topic.label}`}
    >
      {words}
    </a>
  );
}
