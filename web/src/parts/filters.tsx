// Fields whose values live in the page's address.
import type { JSX } from "preact";

import { setQuery } from "../router";

export function Search({
  label,
  value = "",
  onEnter,
}: {
  label: string;
  value?: string;
  onEnter?: () => void;
}): JSX.Element {
  const press = (event: JSX.TargetedKeyboardEvent<HTMLInputElement>): void => {
    if (event.key === "Enter") onEnter?.();
    if (!["Enter", "Escape", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    event.currentTarget.blur();
    document.querySelector<HTMLElement>(".rows, .map canvas")?.focus();
  };
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      spellcheck={false}
      value={value}
      onInput={(event) => setQuery({ q: event.currentTarget.value })}
      onKeyDown={press}
    />
  );
}

export function PartitionChoice({ names, value = "" }: { names: string[]; value?: string }): JSX.Element | null {
  if (names.length < 2 && !value) return null;
  return (
    <select
      aria-label="Partition"
      value={value}
      onChange={(event) => setQuery({ partition: event.currentTarget.value })}
    >
      <option value="">All partitions</option>
      {[...new Set([...names, value])].filter(Boolean).map((name) => (
        <option key={name} value={name}>
          {name}
        </option>
      ))}
    </select>
  );
}
