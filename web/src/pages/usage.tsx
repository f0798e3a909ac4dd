import type { JSX } from "preact";

import { count, counted, length, sum } from "../format";
import { useLive, view } from "../live";
import { Card, Empty, Loaded, Segments } from "../parts/basics";
import { Chart, CpuChart, type Series } from "../parts/chart";
import { type Route, setQuery } from "../router";
import type { Charts } from "../types";

const PERIODS = [
  ["10", "10m"],
  ["60", "1h"],
  ["360", "6h"],
  ["1440", "1d"],
  ["10080", "7d"],
  ["43200", "30d"],
] as const;

const WAIT_STEPS = [
  0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400, 432000,
  2592000,
].map((seconds) => seconds * 1000);

const note = (text: string): JSX.Element => <span class="muted">{text}</span>;

function IdleGpus({ charts }: { charts: Charts }): JSX.Element {
  const series: Series[] = [
    {
      name: "Not allocated",
      colour: "series-5",
      values: charts.gpus.map((held) => Math.max(0, charts.gpuTotal - held)),
    },
  ];
  if (charts.gpusHeldIdle)
    series.unshift({ name: "Allocated but idle", colour: "series-1", values: charts.gpusHeldIdle });
  return (
    <Card
      title="Idle GPUs"
      aside={charts.gpuTotal > 0 && note(`of ${count(charts.gpuTotal)}; ${count(charts.gpuHours)} GPU hours allocated`)}
    >
      {charts.gpuTotal > 0 ? (
        <Chart label="Idle GPUs" kind="stack" times={charts.times} series={series} ceiling={charts.gpuTotal} />
      ) : (
        <Empty title="This cluster has no GPUs" />
      )}
    </Card>
  );
}

function AllCharts({ charts }: { charts: Charts }): JSX.Element {
  const jobs = [
    { name: "Running", colour: "series-0", values: charts.running },
    { name: "Ready and waiting", colour: "series-1", values: charts.waiting },
  ];
  const waits = [
    { name: "Longest", colour: "series-1", values: charts.longestWait },
    { name: "Mean", colour: "series-0", values: charts.meanWait },
  ];
  return (
    <div class="charts">
      <Card
        title="CPUs in use, by account"
        aside={note(`${count(sum(charts.accounts.map(({ hours }) => hours)))} CPU hours`)}
      >
        <CpuChart charts={charts} />
      </Card>
      <Card title="Jobs">
        <Chart label="Running and waiting jobs" kind="lines" times={charts.times} series={jobs} />
      </Card>
      <Card
        title="Wait before start"
        aside={
          charts.starts > 0 &&
          note(`${length(charts.waited / charts.starts)} on average over ${counted(charts.starts, "start")}`)
        }
      >
        {charts.starts > 0 ? (
          <Chart
            label="Wait before start"
            kind="points"
            times={charts.times}
            series={waits}
            format={length}
            steps={WAIT_STEPS}
            ceiling={100}
          />
        ) : (
          <Empty title="No job started in this time" />
        )}
      </Card>
      <IdleGpus charts={charts} />
    </div>
  );
}

function Period({ minutes }: { minutes: string }): JSX.Element {
  const live = useLive<Charts>(view("charts", { minutes }), Math.min(Number(minutes) * 300, 300_000));
  return <Loaded live={live}>{(charts) => <AllCharts charts={charts} />}</Loaded>;
}

export function UsagePage({ query }: { query: Route["query"] }): JSX.Element {
  const minutes = PERIODS.find(([value]) => value === query.minutes)?.[0] ?? "60";
  return (
    <div class="page">
      <h1 class="unseen">Usage</h1>
      <div class="toolbar">
        <Segments
          label="Period"
          options={PERIODS}
          value={minutes}
          onChange={(chosen) => setQuery({ minutes: chosen })}
        />
      </div>
      <Period key={minutes} minutes={minutes} />
    </div>
  );
}
