import type { JSX } from "preact";
import { useCallback } from "preact/hooks";

import { clock, count, counted, size, stateText, toneOf } from "../format";
import { useLive, view } from "../live";
import { Action } from "../parts/actions";
import { Empty, Facts, Loaded, Reading, Segments, State } from "../parts/basics";
import { PartitionChoice, Search } from "../parts/filters";
import { NodeMap } from "../parts/node_map";
import { jobLink, link, type Route, setQuery } from "../router";
import type { JobList, MapNode, NodeDetail, Session, Taken } from "../types";

const RESOURCES = [
  ["cpus", "CPUs"],
  ["memory", "Memory"],
  ["gpus", "GPUs"],
] as const;

function NodeActions({ node }: { node: NodeDetail }): JSX.Element {
  const path = `api/v1/nodes/${encodeURIComponent(node.name)}`;
  if (node.resumable)
    return <Action key="resume" label="Resume" path={`${path}/resume`} done={`${node.name} takes jobs again.`} />;
  const confirm = {
    title: `Drain ${node.name}?`,
    text: "Its jobs run to their end, and it gets no new ones.",
    button: `Drain ${node.name}`,
    asksReason: true,
  };
  return (
    <Action
      key="drain"
      label="Drain"
      path={`${path}/drain`}
      done={`${node.name} gets no new jobs.`}
      confirm={confirm}
    />
  );
}

function NodePanel({ name, session }: { name: string; session: Session }): JSX.Element {
  const live = useLive<NodeDetail>(view("node", { name }));
  const jobs = useLive<JobList>(view("queue", { node: name, limit: 12 })).data;
  const taken = (label: string, [used, total]: Taken, format = count): JSX.Element | false =>
    total > 0 && <Reading label={label} text={`${format(used)} of ${format(total)}`} value={used} total={total} />;
  const about = (node: NodeDetail): JSX.Element => (
    <>
      <div class="toolbar">
        <State of={node.state} />
        <span class="far">{session.is_operator && !session.read_only && <NodeActions node={node} />}</span>
      </div>
      {taken("CPUs", node.cpus)}
      {taken("Memory", node.memory, size)}
      {taken("GPUs", node.gpus)}
      <Facts
        of={{
          Reason: node.reason,
          Since:
            node.reason && node.reasonTime && clock(node.reasonTime) + (node.reasonUser && `, by ${node.reasonUser}`),
          Suspect: node.suspicion !== node.reason && node.suspicion,
          Comment: node.comment,
          Reservation: node.reservation,
          Partitions: node.partitions.join(", "),
          Labels: node.labels.join(", "),
          Load: node.load?.toFixed(2),
          System: node.system.split(" #")[0],
        }}
      />
      {jobs && (
        <h3>{jobs.total > 0 ? <a href={link("jobs", { node: name })}>{counted(jobs.total, "job")}</a> : "No jobs"}</h3>
      )}
      {jobs?.rows.map((job) => (
        <p key={job.label} class="clip">
          <a href={jobLink(job.id)}>{job.label}</a> <bdi>{job.name}</bdi> <span class="muted">{job.user}</span>
        </p>
      ))}
    </>
  );
  return (
    <aside class="card node-panel" aria-label={`Node ${name}`}>
      <header>
        <h2 class="clip">{name}</h2>
        <button class="plain" onClick={() => setQuery({ node: "" })}>
          Close
        </button>
      </header>
      <Loaded live={live}>{about}</Loaded>
    </aside>
  );
}

interface Props {
  query: Route["query"];
  session: Session;
  partitions: string[];
}

function Nodes({ nodes, query, session, partitions }: Props & { nodes: MapNode[] }): JSX.Element {
  const { state, partition, node: chosen } = query;
  const sought = query.q?.trim().toLowerCase() ?? "";
  const isLit = useCallback(
    (node: MapNode) =>
      (!state || node[1] === state) &&
      (!partition || node[3].includes(partition)) &&
      `${node[0]} ${node[2]}`.toLowerCase().includes(sought),
    [state, partition, sought],
  );
  const byState = new Map(state ? [[state, 0]] : []);
  for (const node of nodes) byState.set(node[1], (byState.get(node[1]) ?? 0) + 1);
  const lit = nodes.filter(isLit);
  const options = RESOURCES.slice(0, nodes.some((node) => node[6][1] > 0) ? 3 : 2);
  const resource = options.find(([name]) => name === query.show)?.[0] ?? "cpus";
  const openFound = (): void =>
    setQuery({ node: (lit.find((node) => node[0].toLowerCase() === sought) ?? lit[0])?.[0] });
  return (
    <div class="page">
      <h1 class="unseen">Nodes</h1>
      <div class="toolbar">
        <Segments label="Fill by" options={options} value={resource} onChange={(show) => setQuery({ show })} />
        <Search label="Search nodes and racks" value={query.q} onEnter={openFound} />
        <PartitionChoice names={partitions} value={partition} />
        {[...byState].sort().map(([name, number]) => (
          <button
            key={name}
            class={toneOf(name)}
            aria-pressed={name === state}
            onClick={() => setQuery({ state: name === state ? "" : name })}
          >
            <i class="dot" /> {count(number)} {stateText(name).toLowerCase()}
          </button>
        ))}
        <span class="muted far">
          {lit.length < nodes.length && `${count(lit.length)} of `}
          {counted(nodes.length, "node")}
        </span>
      </div>
      <div class={chosen ? "split loose" : ""}>
        <div class="card">
          {nodes.length === 0 ? (
            <Empty title="No node has joined yet">
              <code>gangway node invite</code> says how to add one.
            </Empty>
          ) : (
            <NodeMap
              nodes={nodes}
              resource={resource}
              isLit={isLit}
              chosen={chosen}
              onChoose={(node) => setQuery({ node })}
            />
          )}
        </div>
        {chosen && <NodePanel key={chosen} name={chosen} session={session} />}
      </div>
    </div>
  );
}

export function NodesPage(props: Props): JSX.Element {
  return (
    <Loaded live={useLive<{ nodes: MapNode[] }>(view("nodes"), 3000)}>
      {({ nodes }) => <Nodes nodes={nodes} {...props} />}
    </Loaded>
  );
}
