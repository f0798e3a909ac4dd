import type { ComponentChildren, JSX } from "preact";

import { count, counted, percent, reasonText, size, stateText, sum } from "../format";
import { useLive, view } from "../live";
import { Card, Empty, Loaded, Meter, Reading, State, Table } from "../parts/basics";
import { CpuChart } from "../parts/chart";
import { link, nodeLink } from "../router";
import type { Census, Charts, Gauge, Overview } from "../types";

function Figure({
  title,
  href,
  value,
  children,
}: {
  title: string;
  href: string;
  value: ComponentChildren;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <a class="card figure" href={href}>
      <h2>{title}</h2>
      <strong>{value}</strong>
      {children}
    </a>
  );
}

function GaugeFigure({
  title,
  resource,
  gauge,
  format = count,
}: {
  title: string;
  resource: string;
  gauge: Gauge;
  format?: (value: number) => string;
}): JSX.Element {
  return (
    <Figure title={title} href={link("nodes", { show: resource })} value={percent(gauge.allocated, gauge.total)}>
      <Meter label={title} value={gauge.allocated} total={gauge.total} lost={gauge.outOfService} />
      <span class="muted">
        {format(gauge.allocated)} of {format(gauge.total)}
        {gauge.outOfService > 0 && `\n${format(gauge.outOfService)} out of service`}
      </span>
    </Figure>
  );
}

function Figures({ cluster: { cpus, memory, gpus, jobs, mine, nodes } }: { cluster: Overview }): JSX.Element {
  const states = Object.entries(nodes).map(([state, number]) => `${count(number)} ${stateText(state).toLowerCase()}`);
  return (
    <div class="figures">
      <GaugeFigure title="CPUs" resource="cpus" gauge={cpus} />
      <GaugeFigure title="Memory" resource="memory" gauge={memory} format={size} />
      {gpus.total > 0 && <GaugeFigure title="GPUs" resource="gpus" gauge={gpus} />}
      <Figure title="Running" href={link("jobs", { state: "running" })} value={count(jobs.running)}>
        <span class="muted">Yours: {count(mine.running)}</span>
      </Figure>
      <Figure title="Waiting" href={link("jobs", { state: "waiting" })} value={count(jobs.waiting)}>
        <span class="muted">Yours: {count(mine.waiting)}</span>
      </Figure>
      <Figure title="Nodes" href={link("nodes")} value={count(sum(Object.values(nodes)))}>
        <span class="muted">{states.join(", ") || "None has joined"}</span>
      </Figure>
    </div>
  );
}

function Reasons({ cluster: { reasons, jobs } }: { cluster: Overview }): JSX.Element {
  const ranked = Object.entries(reasons).sort(([, a], [, b]) => b - a);
  const total = sum(Object.values(reasons));
  return (
    <Card title="Why jobs wait">
      {ranked.length === 0 && (
        <Empty title="Nothing waits">
          {jobs.running === 0 && (
            <>
              Try <code>gangway submit -- sleep 60</code>
            </>
          )}
        </Empty>
      )}
      {ranked.map(([reason, number]) => (
        <a key={reason} class="quiet-link" href={link("jobs", { state: "waiting", reason })}>
          <Reading label={reasonText(reason)} text={count(number)} value={number} total={total} tone="wait" />
        </a>
      ))}
    </Card>
  );
}

function Counts({ of }: { of: Census }): JSX.Element {
  return (
    <>
      <td class="number">{count(of.running)}</td>
      <td class="number">{count(of.waiting)}</td>
    </>
  );
}

function Partitions({ cluster }: { cluster: Overview }): JSX.Element {
  return (
    <Card title="Partitions">
      <Table headings={["Name", "CPUs", "#Running", "#Waiting"]}>
        {cluster.partitions.map((one) => (
          <tr key={one.name}>
            <td>
              <a href={link("jobs", { partition: one.name })}>{one.name}</a>{" "}
              {one.state !== "up" && <State of={one.state} />}
            </td>
            <td
              class="stretch"
              title={`${count(one.capacity.allocated)} of ${counted(one.capacity.total, "CPU")} on ${counted(one.nodes, "node")}`}
            >
              <Meter
                label="CPUs"
                value={one.capacity.allocated}
                total={one.capacity.total}
                lost={one.capacity.outOfService}
              />
            </td>
            <Counts of={one} />
          </tr>
        ))}
      </Table>
      {cluster.pools.map(({ name, used, total }) => (
        <Reading
          key={name}
          label={`Pool ${name}`}
          text={`${count(used)} of ${count(total)}`}
          value={used}
          total={total}
        />
      ))}
    </Card>
  );
}

function Users({ cluster }: { cluster: Overview }): JSX.Element {
  if (cluster.users.length === 0) {
    return (
      <Card title="Busiest users">
        <Empty title="Nobody has jobs now" />
      </Card>
    );
  }
  const hasGpus = cluster.gpus.total > 0;
  return (
    <Card title="Busiest users">
      <Table headings={["User", "#CPUs", ...(hasGpus ? ["#GPUs"] : []), "#Running", "#Waiting"]}>
        {cluster.users.map((user) => (
          <tr key={user.name}>
            <td class="clip">
              <a href={link("jobs", { user: user.name })}>{user.name}</a>
            </td>
            <td class="number">{count(user.cpus)}</td>
            {hasGpus && <td class="number">{count(user.gpus)}</td>}
            <Counts of={user} />
          </tr>
        ))}
      </Table>
    </Card>
  );
}

function Trouble({ cluster: { troubled, troubledCount } }: { cluster: Overview }): JSX.Element {
  const all = troubledCount > troubled.length && <a href={link("nodes")}>All {count(troubledCount)}</a>;
  return (
    <Card title="Nodes that need attention" aside={all}>
      {troubled.length === 0 ? (
        <Empty title="None" />
      ) : (
        <Table headings={["Node", "State", "Reason"]}>
          {troubled.map(({ name, state, reason }) => (
            <tr key={name}>
              <td>
                <a href={nodeLink(name)}>{name}</a>
              </td>
              <td>
                <State of={state} />
              </td>
              <td class="clip muted" title={reason}>
                {reason}
              </td>
            </tr>
          ))}
        </Table>
      )}
    </Card>
  );
}

// A cluster that has just begun to work fills the chart too.
function sinceFirstJob(charts: Charts): Charts {
  const fewestPoints = 20;
  const first = Math.max(0, Math.min(charts.running.findIndex(Boolean) - 1, charts.times.length - fewestPoints));
  const accounts = charts.accounts.map((account) => ({ ...account, cpus: account.cpus.slice(first) }));
  return { ...charts, accounts, times: charts.times.slice(first), running: charts.running.slice(first) };
}

export function OverviewPage({ cluster }: { cluster: Overview }): JSX.Element {
  const charts = useLive<Charts>(view("charts", { minutes: 60 }), 10_000);
  return (
    <div class="page">
      <h1 class="unseen">Overview</h1>
      <Figures cluster={cluster} />
      <div class="split">
        <Card title="CPUs in use, by account" aside={<a href={link("usage")}>More charts</a>}>
          <Loaded live={charts}>{(data) => <CpuChart charts={sinceFirstJob(data)} height={220} />}</Loaded>
        </Card>
        <Reasons cluster={cluster} />
      </div>
      <div class="cards">
        <Partitions cluster={cluster} />
        <Users cluster={cluster} />
        <Trouble cluster={cluster} />
      </div>
    </div>
  );
}
