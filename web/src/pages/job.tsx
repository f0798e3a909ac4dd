import type { JSX } from "preact";
import { useState } from "preact/hooks";

import {
  byNumber,
  capitalised,
  clock,
  count,
  counted,
  hasEnded,
  length,
  percent,
  sentence,
  size,
  stateText,
  sum,
  toneOf,
} from "../format";
import { jobPath, useLive, view } from "../live";
import { Action, type Reply } from "../parts/actions";
import { Card, Facts, Loaded, Reading, Segments, State, Table } from "../parts/basics";
import { JobLog } from "../parts/job_log";
import { JobTable } from "../parts/job_table";
import { jobLink, link, nodeLink } from "../router";
import { mayActFor } from "../session";
import type { Authority, JobDetail, Session, Why } from "../types";

interface Of {
  detail: JobDetail;
}

const statesOf = ({ job, tasks }: JobDetail): string[] => tasks?.map(({ state }) => state) ?? [job.state];

function Actions({ id, detail, isOwner }: Of & { id: string; isOwner: boolean }): JSX.Element {
  const states = statesOf(detail);
  const it = `${detail.tasks ? "array" : "job"} ${id}`;
  const offer = (verb: string, done: string): { key: string; label: string; path: string; done: string } => ({
    key: verb,
    label: capitalised(verb),
    path: jobPath(id, verb),
    done: `${capitalised(it)} ${done}.`,
  });
  const follow = (reply: Reply): void => {
    if (reply.id) location.hash = jobLink(reply.id);
  };
  const isOver = states.every(hasEnded);
  const cancel = {
    title: `Cancel ${it}?`,
    text: "Whatever runs is stopped, and whatever waits never starts.",
    button: `Cancel ${it}`,
  };
  const requeue = {
    title: `Requeue ${it}?`,
    text: "It is stopped, and starts again from its beginning.",
    button: `Requeue ${it}`,
  };
  return (
    <div class="buttons">
      {states.includes("pending") && (
        <Action {...(detail.facts.held ? offer("release", "is released") : offer("hold", "is held"))} />
      )}
      {detail.facts.batch && !detail.tasks && detail.job.state === "running" && (
        <Action {...offer("requeue", "is requeued")} confirm={requeue} />
      )}
      {isOwner && detail.facts.batch && isOver && states.some((state) => state !== "completed") && (
        <Action {...offer("retry", "will run again")} onDone={follow} />
      )}
      {!isOver && <Action {...offer("cancel", "is cancelled")} confirm={cancel} />}
    </div>
  );
}

// The page does not know the user's groups, and so finds only the coordinators that are named.
function CoordinatorActions({ id, detail, user }: Of & { id: string; user: string }): JSX.Element | null {
  const accounts = useLive<Authority>("api/v1/accounts", 60_000).data?.accounts ?? [];
  const named = (sought: string | null): Authority["accounts"][number] | undefined =>
    accounts.find(({ name }) => name === sought);
  let account = named(detail.job.account) ?? named("root");
  while (account && !account.coordinators.some((one) => one === user || one === "*")) account = named(account.parent);
  return account ? <Actions id={id} detail={detail} isOwner={false} /> : null;
}

function WhyItWaits({ id, now }: { id: string; now: number }): JSX.Element {
  const live = useLive<Why>(jobPath(id, "why"), 5000);
  const timing = (why: Why): string => {
    const [expected, promised] = [Date.parse(why.expected_start_at ?? ""), Date.parse(why.promised_start_at ?? "")];
    const wait =
      expected - now < 60_000
        ? "within a minute"
        : `in about ${length(Math.round((expected - now) / 60_000) * 60_000)}`;
    return [
      expected ? `It should start ${wait}, at ${clock(expected)}.` : "",
      promised > now ? `It is promised nodes by ${clock(promised)}.` : "",
    ]
      .join(" ")
      .trim();
  };
  const told = (why: Why): JSX.Element => (
    <>
      <p class="lead">{why.message}</p>
      {timing(why) && <p>{timing(why)}</p>}
      {why.nodes.length > 0 && (
        <Table headings={["Nodes", "What stands in the way"]}>
          {why.nodes.map(({ nodes, message }) => (
            <tr key={nodes}>
              <td class="clip" title={nodes}>
                {nodes}
              </td>
              <td class="wraps">{capitalised(message)}</td>
            </tr>
          ))}
        </Table>
      )}
      {why.ahead_count > 0 && (
        <p>
          {counted(why.ahead_count, "job")} ahead of it{why.ahead_count > why.ahead.length && ", first of all"}:
          {why.ahead.map((other, i) => (
            <span key={other.id}>
              {i > 0 && ","} <a href={jobLink(other.id.replace(/_\[.*/, ""))}>{other.id}</a>{" "}
              <span class="muted">({other.user})</span>
            </span>
          ))}
        </p>
      )}
      {why.advice.length > 0 && <h3>To start it now</h3>}
      {why.advice.map(({ message, command }) => (
        <p key={command}>
          {capitalised(message)}:<code class="command">{command}</code>
        </p>
      ))}
    </>
  );
  return (
    <Card title="Why it waits">
      <Loaded live={live}>{told}</Loaded>
    </Card>
  );
}

function Use({ detail: { job, facts, usage } }: Of): JSX.Element {
  const busy = (label: string, time: number, held: number): JSX.Element => {
    const mean = job.time > 0 ? time / job.time : 0;
    return (
      <Reading
        label={label}
        text={`${count(Math.round(mean * 100) / 100)} of ${count(held)} busy (${percent(mean, held)})`}
        value={mean}
        total={held}
      />
    );
  };
  const against = (
    label: string,
    value: number,
    total: number | null,
    format: (value: number) => string,
  ): JSX.Element => (
    <Reading
      label={label}
      text={
        total ? `${format(value)} of ${format(total)} (${percent(value, total)})` : `${format(value)}, with no limit`
      }
      value={value}
      total={total ?? 0}
      tone={total && value > 0.9 * total ? "wait" : "busy"}
    />
  );
  const hasGpuSamples = usage && usage.gpu + usage.gpuMemory > 0;
  return (
    <Card title="Use against request">
      {against("Time", job.time, job.limit, length)}
      {usage && busy("CPUs", usage.cpu, job.cpus)}
      {usage &&
        against(facts.nodeCount > 1 ? "Peak memory on a node" : "Peak memory", usage.memory, facts.nodeMemory, size)}
      {hasGpuSamples && busy("GPUs", usage.gpu, job.gpus)}
      {usage && job.gpus > 0 && !hasGpuSamples && (
        <p class="muted">No use of its {counted(job.gpus, "GPU")} was measured.</p>
      )}
      {!usage && <p class="muted">Its CPU and memory use will be here once it has ended.</p>}
    </Card>
  );
}

function History({ detail: { facts, attempts } }: Of): JSX.Element {
  const events = [{ time: facts.submitted, tone: "quiet", text: "Submitted" }];
  for (const { started, ended, nodes, state, note, backfilled } of attempts) {
    const waited = started ? length(Math.max(0, started - (events.at(-1)?.time ?? 0))) : "";
    if (started)
      events.push({
        time: started,
        tone: "busy",
        text: `Started on ${nodes} after ${waited}${backfilled ? ", by backfill" : ""}`,
      });
    if (ended) events.push({ time: ended, tone: toneOf(state), text: stateText(state) + (note && `: ${note}`) });
  }
  return (
    <Card title="History">
      <ol class="history">
        {events.map(({ time, tone, text }, i) => (
          <li key={i} class={tone}>
            <span>{text}</span>
            <time class="muted">{clock(time, true)}</time>
          </li>
        ))}
      </ol>
    </Card>
  );
}

function Steps({ detail: { steps, now } }: Of): JSX.Element {
  return (
    <Card title="Steps">
      <Table headings={["Step", "Name", "State", "#Time", "#Exit", "Nodes"]}>
        {steps.map((step) => (
          <tr key={step.id}>
            <td>{step.id}</td>
            <td class="clip">{step.name}</td>
            <td>
              <State of={step.state} />
            </td>
            <td class="number">{length(Math.max(0, (step.ended ?? now) - (step.started ?? now)))}</td>
            <td class="number">{step.ended && step.exit}</td>
            <td class="clip muted">{step.nodes}</td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}

function Tasks({ tasks }: { tasks: NonNullable<JobDetail["tasks"]> }): JSX.Element {
  const [chosen, choose] = useState("");
  const shown =
    tasks.find(({ state }) => state === chosen) ??
    tasks.find(({ state }) => toneOf(state) === "bad") ??
    tasks.find(({ state }) => state === "running") ??
    tasks[0];
  const options = tasks.map(
    ({ state, count: number }) => [state, `${count(number)} ${stateText(state).toLowerCase()}`] as const,
  );
  return (
    <Card
      title={counted(sum(tasks.map((alike) => alike.count)), "task")}
      aside={<Segments label="State" options={options} value={shown?.state ?? ""} onChange={choose} />}
    >
      <div class="progress">
        {tasks.map((alike) => (
          <span key={alike.state} class={toneOf(alike.state)} style={{ flexGrow: String(alike.count) }} />
        ))}
      </div>
      <JobTable jobs={[...(shown?.rows ?? [])].sort((a, b) => byNumber(a.label, b.label))} />
      {shown && shown.state !== "pending" && shown.count > shown.rows.length && (
        <p class="muted">These are the first {shown.rows.length}.</p>
      )}
    </Card>
  );
}

function Details({ detail: { job, facts, tasks } }: Of): JSX.Element {
  const parts = [
    counted(job.cpus, "CPU"),
    job.memory > 0 && size(job.memory),
    job.gpus > 0 && counted(job.gpus, "GPU"),
    counted(facts.nodeCount, "node"),
  ];
  const code = (text: string): JSX.Element | false => text !== "" && <code>{text}</code>;
  const nodes =
    !tasks && job.nodes && (facts.nodeCount === 1 ? <a href={nodeLink(job.nodes)}>{job.nodes}</a> : job.nodes);
  const all = {
    User: <a href={link("jobs", { user: job.user })}>{job.user}</a>,
    Account: job.account && <a href={link("jobs", { account: job.account })}>{job.account}</a>,
    Partition: job.partition,
    Class: facts.priorityClass,
    Array: !tasks && facts.array && <a href={jobLink(facts.array)}>{facts.array}</a>,
    [tasks ? "Each task" : "Size"]: parts.filter(Boolean).join(", "),
    "Time limit": job.limit === null ? "None" : length(job.limit),
    Nodes: nodes,
    Reservation: facts.reservation,
    "Waits for": facts.dependencies,
    Comment: facts.comment,
    Command: code(facts.command),
    Directory: code(facts.directory),
    Output: !tasks && code(facts.stdout),
    Errors: !tasks && facts.stderr !== facts.stdout && code(facts.stderr),
  };
  return (
    <Card title="Details">
      <Facts of={all} />
    </Card>
  );
}

function Job({ id, detail, session }: Of & { id: string; session: Session }): JSX.Element {
  const { job, facts, tasks, steps, attempts } = detail;
  const states = statesOf(detail);
  const state =
    states.find((one) => one === "running") ??
    states.find((one) => !hasEnded(one)) ??
    states.find((one) => one !== "completed") ??
    "completed";
  const hasRun = !tasks && !!attempts.at(-1)?.started;
  const isOwner = session.user === job.user;
  // A job that has its nodes has a note only while its launch is held up.
  const waits = states.includes("pending") || (job.state === "running" && job.note !== "");
  return (
    <div class="page">
      <div class="title">
        <h1>
          <span class="muted">
            {tasks ? "Array" : "Job"} {id}
          </span>{" "}
          <bdi>{job.name}</bdi>
        </h1>
        <State of={state} />
        {mayActFor(session, job.user) ? (
          <Actions id={id} detail={detail} isOwner={isOwner} />
        ) : (
          !session.read_only && !hasEnded(state) && <CoordinatorActions id={id} detail={detail} user={session.user} />
        )}
      </div>
      {!tasks && toneOf(state) === "bad" && job.note && <p class="banner">{sentence(job.note)}</p>}
      <div class="split loose">
        <div class="stack">
          {waits && <WhyItWaits id={id} now={detail.now} />}
          {tasks && <Tasks tasks={tasks} />}
          {hasRun && <Use detail={detail} />}
          {hasRun && facts.stdout && (isOwner || session.uid === 0) && (
            <JobLog detail={detail} isOver={hasEnded(state)} />
          )}
          {steps.some((step) => step.id !== "batch") && <Steps detail={detail} />}
          {!tasks && <History detail={detail} />}
        </div>
        <Details detail={detail} />
      </div>
    </div>
  );
}

export function JobPage({ id, session }: { id: string; session: Session }): JSX.Element {
  return (
    <Loaded live={useLive<JobDetail>(view("job", { id }))}>
      {(detail) => <Job id={id} detail={detail} session={session} />}
    </Loaded>
  );
}
