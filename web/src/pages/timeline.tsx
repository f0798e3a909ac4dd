import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { clock, counted, stateText, tick, toneOf } from "../format";
import { useLive, view } from "../live";
import { Empty, Segments, Waiting } from "../parts/basics";
import { PartitionChoice, Search } from "../parts/filters";
import { LongList, type Wanted } from "../parts/long_list";
import { jobLink, nodeLink, type Route, setQuery } from "../router";
import type { Lane, Stretch, Timeline } from "../types";

const SPANS = [
  ["", "Fit"],
  ["1", "1h"],
  ["6", "6h"],
  ["24", "1d"],
  ["72", "3d"],
  ["168", "7d"],
] as const;

const ROW_HEIGHT = 60;
const MINUTE = 60_000;

const along = ({ start, end }: Timeline, time: number): number =>
  Math.max(0, Math.min(100, (100 * (time - start)) / (end - start)));
const during = ({ start, end }: Stretch): string => `${clock(start)} to ${end === null ? "no limit" : clock(end)}`;

function placed(timeline: Timeline, { start, end }: Stretch): { left: string; width: string } {
  const left = along(timeline, start);
  return { left: `${left}%`, width: `${along(timeline, end ?? Infinity) - left}%` };
}

// Round times by the viewer's clock.
function marks({ start, end }: Timeline): number[] {
  const step = [15, 30, 60, 120, 240, 720, 1440].find((minutes) => (end - start) / (minutes * MINUTE) < 9) ?? 1440;
  const times: number[] = [];
  for (
    const time = new Date(new Date(start).setHours(0, 0, 0, 0));
    +time < end;
    time.setMinutes(time.getMinutes() + step)
  ) {
    if (+time > start && !times.includes(+time)) times.push(+time);
  }
  return times;
}

interface Box {
  job: Lane["jobs"][number];
  // As parts of the node.
  top: number;
  bottom: number;
}

// Each job is as tall as its share of the node's CPUs, and lies in the first gap that has room for it.
function packed(lane: Lane): Box[] {
  const boxes: Box[] = [];
  for (const job of [...lane.jobs].sort((a, b) => a.start - b.start)) {
    const share = Math.min(1, Math.max(1 / 24, job.cpus / job.nodeCount / Math.max(lane.cpus, 1)));
    let top = 0;
    for (const box of boxes.filter((other) => (other.job.end ?? Infinity) > job.start).sort((a, b) => a.top - b.top)) {
      if (box.top < top + share - 1e-9) top = Math.max(top, box.bottom);
    }
    boxes.push({ job, top, bottom: top + share });
  }
  return boxes;
}

function Track({ lane, timeline }: { lane: Lane; timeline: Timeline }): JSX.Element {
  const boxes = packed(lane);
  // Plans rest on predicted run times, and so may overlap the limits of running jobs.
  const scale = (ROW_HEIGHT - 4) / Math.max(1, ...boxes.map(({ bottom }) => bottom));
  return (
    <span class="track" role="gridcell">
      {marks(timeline).map((time) => (
        <i key={time} class="rule" style={{ left: `${along(timeline, time)}%` }} />
      ))}
      <i class="rule now" style={{ left: `${along(timeline, timeline.now)}%` }} />
      {lane.reservations.map((one) => {
        const text = `${one.maintenance ? "Maintenance" : "Reserved"}: ${one.name}`;
        return (
          <span
            key={`${one.name} ${one.start}`}
            class="block reserved"
            style={placed(timeline, one)}
            title={`${text}\n${during(one)}`}
          >
            <span class="clip">{text}</span>
          </span>
        );
      })}
      {boxes.map(({ job, top, bottom }) => {
        const height = (bottom - top) * scale;
        const isPlanned = job.state === "pending";
        const about = `${job.label} ${job.name} (${job.user})\n${isPlanned ? "Planned" : stateText(job.state)}, ${during(job)}\n${counted(job.cpus, "CPU")}`;
        return (
          <a
            key={job.label}
            class={`block ${isPlanned ? "planned" : "running"}`}
            href={jobLink(job.id)}
            tabIndex={-1}
            title={about}
            aria-label={about}
            style={{
              ...placed(timeline, job),
              top: `${2 + top * scale}px`,
              height: `${height > 3 ? height - 1 : height}px`,
            }}
          >
            {height >= 13 && <span class="clip">{`${job.label} ${job.name}`}</span>}
          </a>
        );
      })}
    </span>
  );
}

function Axis({ timeline }: { timeline?: Timeline }): JSX.Element {
  const label = (shown: Timeline, time: number, index: number): JSX.Element | false => {
    const place = along(shown, time);
    const fromNow = Math.abs(place - along(shown, shown.now));
    const isCrowded = fromNow < 18 || place > 90 || index % 2 === 1;
    return (
      fromNow > 5 &&
      place > 3 &&
      place < 97 && (
        <time key={time} class={isCrowded ? "wide-only" : ""} style={{ left: `${place}%` }}>
          {tick(time)}
        </time>
      )
    );
  };
  return (
    <>
      <span role="columnheader">Node</span>
      <span class="track axis" role="columnheader">
        {timeline && marks(timeline).map((time, index) => label(timeline, time, index))}
        {timeline && <b style={{ left: `${along(timeline, timeline.now)}%` }}>Now</b>}
      </span>
    </>
  );
}

export function TimelinePage({ query, partitions }: { query: Route["query"]; partitions: string[] }): JSX.Element {
  const [wanted, want] = useState<Wanted>({ offset: 0, limit: 50 });
  const live = useLive<Timeline>(view("timeline", { ...query, q: query.q?.trim(), ...wanted }), 4000);
  const timeline = live.data;
  const cells = (lane: Lane): JSX.Element => (
    <>
      <span role="rowheader" class={toneOf(lane.state)} title={`${lane.name}: ${lane.state}`}>
        <i class="dot" />{" "}
        <a href={nodeLink(lane.name)} tabIndex={-1}>
          {lane.name}
        </a>
        {lane.leftOut > 0 && <small class="muted"> +{lane.leftOut} jobs</small>}
      </span>
      {timeline && <Track lane={lane} timeline={timeline} />}
    </>
  );
  return (
    <div class="page filling timeline">
      <h1 class="unseen">Timeline</h1>
      <div class="toolbar">
        <Segments
          label="How far ahead"
          options={SPANS}
          value={query.hours ?? ""}
          onChange={(hours) => setQuery({ hours })}
        />
        <Search label="Search nodes" value={query.q} />
        <PartitionChoice names={partitions} value={query.partition} />
        <span class="legend far">
          <span>
            <i class="running" /> Running, to its limit
          </span>
          <span>
            <i class="planned" /> Planned
          </span>
          <span>
            <i class="reserved" /> Reserved
          </span>
        </span>
      </div>
      <LongList
        label="Work on each node"
        slice={timeline}
        rowHeight={ROW_HEIGHT}
        stride={12}
        onWant={want}
        subject={JSON.stringify([query.q, query.partition])}
        head={<Axis timeline={timeline} />}
        cells={cells}
        href={(lane) => nodeLink(lane.name)}
      >
        {timeline ? (
          <Empty title={(query.q ?? query.partition) ? "No node matches" : "No node has joined yet"} />
        ) : (
          <Waiting live={live} />
        )}
      </LongList>
    </div>
  );
}
