// Answers, as the address keeps them: #gpu=amd&arch=x86_64,arm64. After the #, no host sees or rewrites them.
import { asId, either, spellings, type Answer, type Catalog, type Question } from "./catalog";

// A question that is absent, or has none, was skipped.
export type Answers = ReadonlyMap<Question, Answer[]>;

export interface Reading {
  answers: Answers;
  // What was left out, and why.
  problems: string[];
}

// The answers that the text names, and the parts of it that are none.
function named(question: Question, typed: string): (Answer | string)[] {
  const find = (text: string): Answer | undefined =>
    question.answers.find((answer) => spellings(answer).includes(asId(text)));
  const split = (text: string, at: RegExp): string[] => (find(text) ? [text] : text.split(at));
  const words = split(typed, /[,;+]/)
    .flatMap((part) => split(part, / /))
    .filter((word) => !["", "and"].includes(asId(word)));
  return words.length > 0 ? words.map((word) => find(word) ?? word) : [typed];
}

export function readAddress({ questions }: Catalog, hash: string): Reading {
  const problems: string[] = [];
  const answers = new Map<Question, Answer[]>();
  const allowed = (question: Question): string => either(question.answers.map(({ id }) => id));
  for (const [key, typed] of new URLSearchParams(hash.replace(/^#/, ""))) {
    const question = questions.find(({ id }) => id === asId(key));
    if (!question) {
      problems.push(`'${key.slice(0, 80)}' is not a question.`);
      continue;
    }
    for (const answer of named(question, typed)) {
      if (typeof answer === "string") {
        problems.push(`'${answer.slice(0, 80)}' is not an answer to ${question.id}; use ${allowed(question)}.`);
      } else {
        answers.set(question, [...new Set(answers.get(question)).add(answer)]);
      }
    }
  }
  for (const [question, given] of answers) {
    if (question.several || given.length < 2) continue;
    problems.push(`${question.id} takes one answer, and has ${given.map(({ id }) => `'${id}'`).join(" and ")}.`);
    answers.delete(question);
  }
  return { answers, problems: [...new Set(problems)] };
}

// People type ? for #. What names no question is a host's or a tracker's.
export const answersInQuery = ({ questions }: Catalog, query: string): string =>
  query
    .slice(1)
    .split("&")
    .filter((pair) => questions.some(({ id }) => id === asId(pair.replace(/=.*/, ""))))
    .join("&");

// QUESTION=ANSWER, as the address and the command both take it.
export function pairs({ questions }: Catalog, answers: Answers): string[] {
  return questions.flatMap((question) => {
    const given = question.answers.filter((answer) => answers.get(question)?.includes(answer));
    return given.length > 0 ? [`${question.id}=${given.map(({ id }) => id).join(",")}`] : [];
  });
}
