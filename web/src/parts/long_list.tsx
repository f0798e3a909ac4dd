// A list of any length, of which only the rows on the screen are fetched and drawn.
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import type { Slice } from "../types";
import { useSize } from "./basics";

// Browsers cannot lay out much more. A longer list scrolls faster instead.
const TALLEST = 15_000_000;
const MARGIN = 4;

export interface Wanted {
  offset: number;
  limit: number;
}

interface Props<Row> {
  label: string;
  slice?: Slice<Row>;
  rowHeight: number;
  // Rows are fetched in multiples of this.
  stride: number;
  onWant: (wanted: Wanted) => void;
  // The list goes back to its top when this changes.
  subject: string;
  head: ComponentChildren;
  cells: (row: Row) => ComponentChildren;
  href: (row: Row) => string;
  // Shown when there are no rows.
  children: ComponentChildren;
}

export function LongList<Row>(props: Props<Row>): JSX.Element {
  const { slice, rowHeight, stride, onWant, subject } = props;
  const box = useRef<HTMLDivElement>(null);
  const { height } = useSize(box);
  const [scrolled, setScrolled] = useState(0);
  const [wantedCursor, setCursor] = useState(-1);

  const total = slice?.total ?? 0;
  const cursor = Math.min(wantedCursor, total - 1);
  const drawnHeight = Math.min(total * rowHeight, TALLEST);
  const speed = drawnHeight < TALLEST ? 1 : (total * rowHeight - height) / (TALLEST - height);
  const top = scrolled * speed;
  const onScreen = Math.ceil(height / rowHeight);
  const first = Math.max(0, Math.floor(top / rowHeight) - MARGIN);
  const end = Math.min(total, first + onScreen + 2 * MARGIN);
  const offset = Math.max(0, Math.floor(first / stride) - 1) * stride;
  const limit = (Math.ceil(onScreen / stride) + 3) * stride;
  const rowAt = (index: number): Row | undefined => slice?.rows[index - slice.offset];

  useLayoutEffect(() => onWant({ offset, limit }), [offset, limit, onWant]);
  useLayoutEffect(() => {
    box.current?.scrollTo(0, 0);
    setCursor(-1);
  }, [subject]);

  const press = (event: KeyboardEvent): void => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target !== box.current) return;
    const row = rowAt(Math.max(cursor, 0));
    if (event.key === "Enter" && row) location.hash = props.href(row);
    const moves: Record<string, number> = {
      ArrowDown: 1,
      j: 1,
      ArrowUp: -1,
      k: -1,
      PageDown: onScreen - 1,
      PageUp: 1 - onScreen,
      End: total,
      Home: -total,
    };
    const move = moves[event.key];
    if (move === undefined) return;
    event.preventDefault();
    const from = cursor >= first && cursor < end ? cursor : Math.ceil(top / rowHeight) - 1;
    const next = Math.max(0, Math.min(total - 1, from + move));
    setCursor(next);
    box.current?.scrollTo(0, Math.min(next * rowHeight, Math.max(top, (next + 1) * rowHeight - height)) / speed);
  };

  const rows: JSX.Element[] = [];
  for (let index = first; index < end; index++) {
    const row = rowAt(index);
    rows.push(
      <div
        key={index}
        id={`row-${index}`}
        role="row"
        aria-rowindex={index + 2}
        aria-selected={index === cursor}
        class={row ? "row" : "row unknown"}
        style={{ height: `${rowHeight}px`, top: `${index * rowHeight - top + scrolled}px` }}
      >
        {row && props.cells(row)}
      </div>,
    );
  }
  return (
    <div class="long-list" role="grid" aria-label={props.label} aria-rowcount={total + 1}>
      <div class="row head" role="row" aria-rowindex={1}>
        {props.head}
      </div>
      <div
        ref={box}
        class="rows"
        role="rowgroup"
        tabIndex={0}
        aria-activedescendant={cursor >= first && cursor < end ? `row-${cursor}` : undefined}
        onScroll={(event) => setScrolled(event.currentTarget.scrollTop)}
        onKeyDown={press}
      >
        {total > 0 ? <div style={{ height: `${drawnHeight}px` }}>{rows}</div> : props.children}
      </div>
    </div>
  );
}
