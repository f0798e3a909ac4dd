import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { count, percent, size } from "../format";
import { useLive, view } from "../live";
import { Empty, Loaded, Meter, Segments, Table } from "../parts/basics";
import { Search } from "../parts/filters";
import { link, type Route, setQuery } from "../router";
import type { AccountRow } from "../types";

const MOST_ROWS = 500;
const RESOURCE_NAMES = new Map([
  ["cpus", "CPUs"],
  ["memory", "Memory"],
  ["gpu", "GPUs"],
  ["nodes", "Nodes"],
]);

interface Branch {
  row: AccountRow;
  parent?: Branch;
  waiting: number;
  hasChildren: boolean;
  hasAccounts: boolean;
}

// The rows come depth first.
function tree(rows: AccountRow[]): Branch[] {
  const path: Branch[] = [];
  return rows.map((row) => {
    path.length = Math.min(path.length, row.depth);
    const branch = { row, parent: path.at(-1), waiting: row.waitingHere, hasChildren: false, hasAccounts: false };
    for (const above of path) {
      above.hasChildren = true;
      above.hasAccounts ||= !row.user;
      if (!row.user) above.waiting += row.waitingHere;
    }
    path.push(branch);
    return branch;
  });
}

function Use({ row, resource, scale }: { row: AccountRow; resource: string; scale: number }): JSX.Element {
  const format = resource === "memory" ? size : count;
  const [used = 0, guarantee, most] = [row.inUse[resource], row.guarantee[resource], row.most[resource]];
  const beyond = used - (guarantee ?? Infinity);
  const terms = [
    guarantee !== undefined && ` of ${format(guarantee)} guaranteed`,
    beyond > 0 && `, borrowing ${format(beyond)}`,
    most !== undefined && `, at most ${format(most)}`,
  ];
  return (
    <td class="stretch use">
      <Meter
        label="In use"
        value={used}
        total={scale}
        mark={guarantee}
        tone={beyond > 0 ? "wait" : row.user ? "quiet" : "busy"}
      />
      <span>
        {format(used)}
        <span class="muted">{terms.filter(Boolean).join("")}</span>
      </span>
    </td>
  );
}

function Spent({ row: { spentSeconds, budgetSeconds } }: { row: AccountRow }): JSX.Element {
  const hours = (seconds: number): string => count(Math.round(seconds / 360) / 10);
  return (
    <td class="number">
      {hours(spentSeconds)}
      {budgetSeconds !== null && (
        <span class={spentSeconds >= budgetSeconds ? "alarm" : "muted"}> of {hours(budgetSeconds)}</span>
      )}
    </td>
  );
}

function Accounts({ rows, query }: { rows: AccountRow[]; query: Route["query"] }): JSX.Element {
  const [toggled, setToggled] = useState(new Map<string, boolean>());
  const present = new Set(["cpus", ...rows.flatMap((row) => Object.keys({ ...row.inUse, ...row.guarantee }))]);
  const resource = query.show && present.has(query.show) ? query.show : "cpus";
  const scale =
    1.03 * rows.reduce((most, row) => Math.max(most, row.inUse[resource] ?? 0, row.guarantee[resource] ?? 0), 0);
  const sought = query.q?.trim().toLowerCase() ?? "";

  // In a large tree, users are folded away at first.
  const isOpen = (branch: Branch): boolean =>
    toggled.get(branch.row.account) ?? (branch.hasAccounts || rows.length <= 40);
  const isUnfolded = ({ parent }: Branch): boolean => !parent || (isOpen(parent) && isUnfolded(parent));
  const found = new Set<Branch>();
  const branches = tree(rows);
  for (const branch of branches) {
    const matches = sought && (branch.row.user || branch.row.account).toLowerCase().includes(sought);
    for (let up = matches ? branch : undefined; up; up = up.parent) found.add(up);
  }
  const shown = branches.filter((branch) => (sought ? found.has(branch) : isUnfolded(branch)));

  const line = (branch: Branch): JSX.Element => {
    const { row } = branch;
    return (
      <tr key={`${row.account} ${row.user}`}>
        <td style={{ paddingLeft: `${row.depth * 20}px` }}>
          {branch.hasChildren && !sought ? (
            <button
              class="fold"
              aria-expanded={isOpen(branch)}
              aria-label={row.account}
              onClick={() => setToggled(new Map(toggled).set(row.account, !isOpen(branch)))}
            />
          ) : (
            <span class="fold" />
          )}
          <a
            class={row.user ? "quiet-link" : "account"}
            href={link("jobs", { account: row.account, user: row.user })}
            title={row.description}
          >
            {row.user || row.account}
          </a>
        </td>
        <Use row={row} resource={resource} scale={scale} />
        <td class="number">{count(row.running)}</td>
        <td class="number">{count(branch.waiting)}</td>
        <td class="number">{percent(row.share)}</td>
        <td class="number">{percent(row.usedShare)}</td>
        <Spent row={row} />
      </tr>
    );
  };
  const options = [...present].map((name) => [name, RESOURCE_NAMES.get(name) ?? name] as const);
  return (
    <div class="page">
      <h1 class="unseen">Accounts</h1>
      <div class="toolbar">
        <Segments label="Resource" options={options} value={resource} onChange={(show) => setQuery({ show })} />
        <Search label="Search accounts and users" value={query.q} />
        <span class="muted far">The mark on a bar is the guarantee.</span>
      </div>
      <div class="card">
        <Table
          headings={[
            "Account or user",
            "In use",
            "#Running",
            "#Waiting",
            "#Fair share",
            "#Recent use",
            "#Billed hours",
          ]}
        >
          {shown.slice(0, MOST_ROWS).map(line)}
        </Table>
        {shown.length === 0 && <Empty title="No account or user matches" />}
        {shown.length > MOST_ROWS && (
          <p class="muted">{count(shown.length - MOST_ROWS)} more: search, or fold some away.</p>
        )}
      </div>
    </div>
  );
}

export function AccountsPage({ query }: { query: Route["query"] }): JSX.Element {
  return (
    <Loaded live={useLive<{ rows: AccountRow[] }>(view("accounts"), 4000)}>
      {({ rows }) => <Accounts rows={rows} query={query} />}
    </Loaded>
  );
}
