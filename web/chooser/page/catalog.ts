// catalog/schedulers.yaml, as the page gets it.

// Something that may be known of any scheduler.
export interface Topic {
  id: string;
  label: string;
  meaning: string;
  // Only where its facts are numbers.
  unit?: string;
}

export interface Answer {
  id: string;
  label: string;
  also: string[];
  needs: string[];
  // The least that the numbers of those facts may be.
  least: number;
}

export interface Question {
  id: string;
  asks: string;
  several: boolean;
  answers: Answer[];
}

export interface Fact {
  kind: "true" | "partial" | "false" | "not_applicable" | "demonstrated" | "limit";
  // Of the last two kinds.
  number: number;
  source: string;
  note?: string;
}

export interface Product {
  id: string;
  name: string;
  licence: string;
  homepage: string;
  // By topic. One that is absent is unknown.
  facts: Record<string, Fact>;
  remarks: { note: string; source?: string }[];
}

export interface Catalog {
  collected: string;
  notice: string;
  topics: Topic[];
  questions: Question[];
  // In alphabetical order, which favours none.
  products: Product[];
}

export const isOnTheWeb = (source: string): boolean => source.startsWith("https://");

// The repository's own files are copied beside the page, which therefore need not know where either is hosted.
export const linkTo = (source: string): string =>
  isOnTheWeb(source) ? source : `sources/${source.replace(/#|$/, ".html$&")}`;

// "On-Prem" and " on  prem" are both on_prem.
export const asId = (typed: string): string =>
  typed
    .toLowerCase()
    .split(/[\s_-]+/)
    .filter(Boolean)
    .join("_");

export const spellings = (answer: Answer): string[] => [answer.id, asId(answer.label), ...answer.also];

export const either = (words: string[]): string =>
  words.length < 2 ? words.join("") : `${words.slice(0, -1).join(", ")} or ${words.at(-1)}`;
