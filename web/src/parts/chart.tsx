import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";

import { clock, count, tick } from "../format";
import { useStore } from "../store";
import { colour, theme } from "../theme";
import type { Charts } from "../types";
import { useSize } from "./basics";

export interface Series {
  name: string;
  // The name of a variable of the style sheet.
  colour: string;
  values: (number | null)[];
}

interface Props {
  label: string;
  times: number[];
  series: Series[];
  kind: "stack" | "lines" | "points";
  // The axis reaches at least this.
  ceiling?: number;
  format?: (value: number) => string;
  // Round steps of the axis, where powers of ten are not.
  steps?: number[];
  height?: number;
}

const COUNT_STEPS = [0, 1, 2, 3, 4, 5, 6].flatMap((power) => [1, 2, 5].map((step) => step * 10 ** power));

// The tallest first, so that each is painted over the one before.
function stacked(series: Series[]): Series[] {
  let below: number[] = [];
  return series
    .map((one) => {
      below = one.values.map((value, i) => (value ?? 0) + (below[i] ?? 0));
      return { ...one, values: below };
    })
    .reverse();
}

function optionsFor({
  kind,
  series,
  ceiling = 1,
  format = count,
  steps = COUNT_STEPS,
}: Props): Omit<uPlot.Options, "width" | "height"> {
  const axis = { stroke: colour("muted"), font: `11px ${colour("font")}`, ticks: { show: false } };
  const line = (one: Series): uPlot.Series => ({
    stroke: colour(one.colour),
    width: kind === "stack" ? 0 : kind === "lines" ? 2 : 1,
    fill: kind === "stack" ? colour(one.colour) : undefined,
    points: { show: kind === "points", size: 6, fill: colour(one.colour) },
  });
  return {
    ms: 1,
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false } },
    padding: [8, 16, 0, 0],
    scales: {
      y: { range: (_plot, _least, most) => [0, Math.max(ceiling, most * (most > ceiling * 1.01 ? 1.08 : 1) || 0)] },
    },
    axes: [
      { ...axis, size: 26, space: 80, grid: { show: false }, values: (_plot, times) => times.map(tick) },
      {
        ...axis,
        size: 56,
        incrs: steps,
        grid: { stroke: colour("line"), width: 1 },
        values: (_plot, values) => values.map(format),
      },
    ],
    series: [{}, ...(kind === "stack" ? [...series].reverse() : series).map(line)],
  };
}

export function Chart(props: Props): JSX.Element {
  const { label, times, series, kind, ceiling, format = count, height = 220 } = props;
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<{ drawn: uPlot; look: string }>();
  const { width } = useSize(box);
  const [pointed, point] = useState<number>();
  const look = JSON.stringify([useStore(theme), width, ceiling, series.map((one) => one.colour)]);

  useLayoutEffect(() => {
    if (!box.current || width === 0) return;
    const data: uPlot.AlignedData = [times, ...(kind === "stack" ? stacked(series) : series).map((one) => one.values)];
    if (plot.current?.look === look) {
      plot.current.drawn.setData(data);
      return;
    }
    plot.current?.drawn.destroy();
    const hooks = { setCursor: [(drawn: uPlot): void => point(drawn.cursor.idx ?? undefined)] };
    plot.current = { look, drawn: new uPlot({ ...optionsFor(props), width, height, hooks }, data, box.current) };
  }, [props, times, series, kind, look, width, height]);
  useLayoutEffect(() => () => plot.current?.drawn.destroy(), []);

  return (
    <figure>
      <div ref={box} role="img" aria-label={label} style={{ height: `${height}px` }} />
      <Legend series={series} times={times} index={pointed} format={format} />
    </figure>
  );
}

function Legend({
  series,
  times,
  index,
  format,
}: Pick<Props, "series" | "times"> & { index?: number; format: (value: number) => string }): JSX.Element {
  const time = times[index ?? -1];
  return (
    <figcaption class="legend">
      <span class="muted">{time === undefined ? "Now" : clock(time)}</span>
      {series.map((one) => {
        const value = one.values.at(index ?? -1);
        return (
          <span key={one.colour}>
            <i style={{ background: `var(--${one.colour})` }} />
            {one.name} <b>{typeof value === "number" ? format(value) : "–"}</b>
          </span>
        );
      })}
    </figcaption>
  );
}

export function CpuChart({ charts, height }: { charts: Charts; height?: number }): JSX.Element {
  // By name, so that an account keeps its colour when it passes another.
  const accounts = [...charts.accounts].sort((a, b) =>
    a.name === null ? 1 : b.name === null ? -1 : a.name.localeCompare(b.name),
  );
  const series = accounts.map(({ name, cpus }, i) => ({ name: name ?? "Others", colour: `series-${i}`, values: cpus }));
  if (series.length === 0) series.push({ name: "In use", colour: "series-0", values: charts.running });
  return (
    <Chart
      label="CPUs in use, by account"
      kind="stack"
      times={charts.times}
      series={series}
      ceiling={charts.cpuTotal || 1}
      height={height}
    />
  );
}
