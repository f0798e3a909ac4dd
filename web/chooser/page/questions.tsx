import type { JSX } from "preact";

import type { Answer, Question } from "./catalog";

interface Props {
  question: Question;
  given: Answer[];
  onChange: (given: Answer[]) => void;
}

export function Choices({ question, given, onChange }: Props): JSX.Element {
  const toggled = (answer: Answer): Answer[] =>
    given.includes(answer) ? given.filter((other) => other !== answer) : [...given, answer];
  return (
    <fieldset>
      <legend>
        {question.asks}
        {question.several && <span class="muted"> One or more.</span>}
      </legend>
      {!question.several && (
        <label class="skip">
          <input type="radio" name={question.id} value="" checked={given.length === 0} onChange={() => onChange([])} />
          Skip
        </label>
      )}
      {question.answers.map((answer) => (
        <label key={answer.id}>
          <input
            type={question.several ? "checkbox" : "radio"}
            name={question.id}
            value={answer.id}
            checked={given.includes(answer)}
            onChange={() => onChange(question.several ? toggled(answer) : [answer])}
          />
          {answer.label}
        </label>
      ))}
    </fieldset>
  );
}
