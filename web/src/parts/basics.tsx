import type { ComponentChildren, JSX, RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

import { percent, sentence, stateText, type Tone, toneOf } from "../format";
import type { Live } from "../live";

interface Titled {
  title: string;
  children?: ComponentChildren;
}

export function Card({ title, aside, children }: Titled & { aside?: ComponentChildren }): JSX.Element {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

export function Empty({ title, children }: Titled): JSX.Element {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Waiting({ live }: { live: Live<unknown> }): JSX.Element {
  if (!live.problem) return <p class="loading">Loading…</p>;
  return (
    <Empty title={live.problem.status === 404 ? "Not found" : "This cannot be shown now"}>
      {sentence(live.problem.message)}
    </Empty>
  );
}

export function Loaded<T>({ live, children }: { live: Live<T>; children: (data: T) => JSX.Element }): JSX.Element {
  return live.data === undefined ? <Waiting live={live} /> : children(live.data);
}

export function State({ of }: { of: string }): JSX.Element {
  return <span class={`state ${toneOf(of)}`}>{stateText(of)}</span>;
}

interface MeterProps {
  label: string;
  value: number;
  total: number;
  tone?: Tone;
  // Drawn from the far end.
  lost?: number;
  mark?: number;
}

export function Meter({ label, value, total, tone = "busy", lost = 0, mark }: MeterProps): JSX.Element {
  const share = (part: number): string => `${total > 0 ? Math.min(100, (100 * part) / total) : 0}%`;
  return (
    <div class={`meter ${tone}`} role="img" aria-label={`${label}: ${percent(value, total)}`}>
      <span class="fill" style={{ width: share(value) }} />
      {lost > 0 && <span class="lost" style={{ width: share(lost) }} />}
      {mark !== undefined && <span class="mark" style={{ left: share(mark) }} />}
    </div>
  );
}

// A meter under its name and its figures.
export function Reading({ text, ...meter }: MeterProps & { text: string }): JSX.Element {
  return (
    <div class="reading">
      <span>{meter.label}</span>
      <span class="muted">{text}</span>
      <Meter {...meter} />
    </div>
  );
}

// Those with nothing to say are left out.
export function Facts({ of }: { of: Record<string, ComponentChildren> }): JSX.Element {
  return (
    <dl class="facts">
      {Object.entries(of)
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

interface ChoiceProps {
  label: string;
  options: readonly (readonly [value: string, text: string])[];
  value: string;
  onChange: (value: string) => void;
}

export function Segments({ label, options, value, onChange }: ChoiceProps): JSX.Element {
  return (
    <div class="segments" role="group" aria-label={label}>
      {options.map(([option, text]) => (
        <button key={option} aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </div>
  );
}

export function Table({ headings, children }: { headings: string[]; children: ComponentChildren }): JSX.Element {
  return (
    <div class="sideways">
      <table>
        <thead>
          <tr>
            {headings.map((heading) => (
              <th key={heading} class={heading.startsWith("#") ? "number" : ""}>
                {heading.replace("#", "")}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

export function useSize(element: RefObject<HTMLElement>): { width: number; height: number } {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const box = element.current;
    if (!box) return;
    const measure = (): void => setSize({ width: box.clientWidth, height: box.clientHeight });
    // The observer first calls with the next frame, and a key may come before that.
    measure();
    const observer = new ResizeObserver(measure);
    observer.observe(box);
    return () => observer.disconnect();
  }, [element]);
  return size;
}
