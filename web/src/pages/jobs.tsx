import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { capitalised, clock, count, counted, length, reasonText } from "../format";
import { useLive, view } from "../live";
import { Empty, Segments, State, Waiting } from "../parts/basics";
import { PartitionChoice, Search } from "../parts/filters";
import { whereOrWhy } from "../parts/job_table";
import { LongList, type Wanted } from "../parts/long_list";
import { jobLink, link, type Route, setQuery } from "../router";
import type { JobList, JobRow, Session } from "../types";

const TABS = [
  ["", "Queue"],
  ["running", "Running"],
  ["waiting", "Waiting"],
  ["ended", "Ended"],
  ["failed", "Failed"],
] as const;

const COLUMNS = [
  ["id", "Job"],
  ["name", "Name"],
  ["user", "User"],
  ["account", "Account"],
  ["state", "State"],
  ["cpus", "CPUs"],
  ["gpus", "GPUs"],
  ["time", "Time"],
] as const;

const CHIPS = ["user", "account", "node", "reason"] as const;
const isJobId = (text: string): boolean => /^\d+(_\d+)?$/.test(text);

function Head({ sort = "", isPast }: { sort?: string; isPast: boolean }): JSX.Element {
  return (
    <>
      {COLUMNS.map(([column, text]) => {
        const way = sort === column ? "ascending" : sort === `-${column}` ? "descending" : undefined;
        const next = way === "ascending" ? `-${column}` : way ? "" : column;
        return (
          <span key={column} class={`job-${column}`} role="columnheader" aria-sort={way}>
            <button onClick={() => setQuery({ sort: next })}>{text}</button>
          </span>
        );
      })}
      <span class="job-note" role="columnheader">
        {isPast ? "Ended" : "Where or why"}
      </span>
    </>
  );
}

function cells(job: JobRow): JSX.Element {
  const note = job.ended ? [clock(job.ended), whereOrWhy(job)].filter(Boolean).join(" · ") : whereOrWhy(job);
  const texts = {
    name: job.name,
    user: job.user,
    account: job.account,
    cpus: count(job.cpus),
    gpus: job.gpus > 0 ? count(job.gpus) : "",
    time: length(job.time),
    note,
  };
  const cell = (column: keyof typeof texts): JSX.Element => (
    <span class={`job-${column}`} role="gridcell" title={texts[column]}>
      {texts[column]}
    </span>
  );
  return (
    <>
      <span class="job-id" role="gridcell">
        <a href={jobLink(job.id)} tabIndex={-1} title={`${job.label} ${job.name}\n${note}`}>
          {job.label}
        </a>
      </span>
      {cell("name")}
      {cell("user")}
      {cell("account")}
      <span class="job-state" role="gridcell">
        <State of={job.state} />
      </span>
      {cell("cpus")}
      {cell("gpus")}
      {cell("time")}
      {cell("note")}
    </>
  );
}

function Nothing({ query, isPast }: { query: Route["query"]; isPast: boolean }): JSX.Element {
  const sought = query.q?.trim() ?? "";
  const isFiltered = [sought, query.partition, ...CHIPS.map((name) => query[name])].some(Boolean);
  const elsewhere = link("jobs", { ...query, reason: "", state: isPast ? "" : "ended" });
  return (
    <Empty title={isFiltered ? "No job matches" : isPast ? "None in the last seven days" : "No jobs here now"}>
      {isJobId(sought) && <a href={jobLink(sought)}>Open job {sought}</a>}
      <a href={elsewhere}>{isPast ? "Look in the queue" : "Look among ended jobs"}</a>
      {isFiltered && <a href={link("jobs", { state: query.state })}>Clear the filters</a>}
    </Empty>
  );
}

export function JobsPage({
  query,
  session,
  partitions,
}: {
  query: Route["query"];
  session: Session;
  partitions: string[];
}): JSX.Element {
  const { state = "", q = "" } = query;
  const isPast = state === "ended" || state === "failed";
  const [wanted, want] = useState<Wanted>({ offset: 0, limit: 200 });
  const live = useLive<JobList>(view(isPast ? "ended" : "queue", { ...query, ...wanted }), isPast ? 5000 : 2000);
  const isMine = query.user === session.user;
  const openById = (): void => {
    if (isJobId(q.trim())) location.hash = jobLink(q.trim());
  };
  return (
    <div class="page filling jobs">
      <h1 class="unseen">Jobs</h1>
      <div class="toolbar">
        <Segments
          label="State"
          options={TABS}
          value={state}
          onChange={(next) => setQuery({ state: next, reason: "" })}
        />
        <Search label="Search by id, name, user or node" value={q} onEnter={openById} />
        <PartitionChoice names={partitions} value={query.partition} />
        <button aria-pressed={isMine} onClick={() => setQuery({ user: isMine ? "" : session.user })}>
          Mine
        </button>
        {CHIPS.map((name) => {
          const value = name === "user" && isMine ? "" : query[name];
          return (
            value && (
              <button key={name} aria-pressed title="Remove this filter" onClick={() => setQuery({ [name]: "" })}>
                {name === "reason" ? reasonText(value) : `${capitalised(name)} ${value}`} ×
              </button>
            )
          );
        })}
        <span class="muted far">
          {live.data && counted(live.data.tasks, "job")}
          {isPast && " in 7 days"}
        </span>
      </div>
      <LongList
        label="Jobs"
        slice={live.data}
        rowHeight={42}
        stride={40}
        onWant={want}
        subject={JSON.stringify(query)}
        head={<Head sort={query.sort} isPast={isPast} />}
        cells={cells}
        href={(job) => jobLink(job.id)}
      >
        {live.data ? <Nothing query={query} isPast={isPast} /> : <Waiting live={live} />}
      </LongList>
    </div>
  );
}
