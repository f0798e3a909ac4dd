// What answers make of each product. src/choose/verdict.cpp does the same, and a test compares the two.
import type { Answers } from "./address";
import type { Answer, Catalog, Fact, Product, Question, Topic } from "./catalog";

// From best to worst.
export const GROUPS = [
  { id: "fit", title: "Fit", meaning: "A source shows all that you need." },
  { id: "unsure", title: "Unsure", meaning: "Something that you need is unknown or only partly true." },
  { id: "ruled_out", title: "Ruled out", meaning: "A source says or implies that it lacks something that you need." },
] as const;
export type Group = (typeof GROUPS)[number]["id"];

export interface Need {
  question: Question;
  answer: Answer;
  topic: Topic;
}

export interface Verdict {
  product: Product;
  group: Group;
  // The needs that put it in that group.
  reasons: Need[];
}

function effectOf(fact: Fact | undefined, answer: Answer): Group {
  switch (fact?.kind) {
    case "true":
    case "not_applicable":
      return "fit";
    case undefined:
    case "partial":
      return "unsure";
    // That nobody has shown more does not make it impossible.
    case "demonstrated":
      return fact.number >= answer.least ? "fit" : "unsure";
    case "limit":
      return fact.number >= answer.least ? "fit" : "ruled_out";
    case "false":
      return "ruled_out";
  }
}

export function needsOf({ questions, topics }: Catalog, answers: Answers): Need[] {
  return questions.flatMap((question) =>
    question.answers
      .filter((answer) => answers.get(question)?.includes(answer))
      .flatMap((answer) =>
        answer.needs
          .flatMap((id) => topics.filter((topic) => topic.id === id))
          .map((topic) => ({ question, answer, topic })),
      ),
  );
}

export function judge(product: Product, needs: Need[]): Verdict {
  const having = (group: Group): Need[] =>
    needs.filter(({ topic, answer }) => effectOf(product.facts[topic.id], answer) === group);
  const group = (["ruled_out", "unsure"] as const).find((worst) => having(worst).length > 0) ?? "fit";
  return { product, group, reasons: having(group) };
}
