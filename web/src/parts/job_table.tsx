import type { JSX } from "preact";

import { capitalised, length } from "../format";
import { jobLink } from "../router";
import type { JobRow } from "../types";
import { State, Table } from "./basics";

export const whereOrWhy = (job: JobRow): string => (job.note ? capitalised(job.note) : job.nodes);

// For a few jobs.
export function JobTable({ jobs }: { jobs: JobRow[] }): JSX.Element {
  return (
    <Table headings={["Job", "Name", "State", "#Time", "Where or why"]}>
      {jobs.map((job) => (
        <tr key={job.label}>
          <td class="clip">
            <a href={jobLink(job.id)}>{job.label}</a>
          </td>
          <td class="clip" title={job.name}>
            {job.name}
          </td>
          <td>
            <State of={job.state} />
          </td>
          <td class="number">{length(job.time)}</td>
          <td class="clip muted" title={whereOrWhy(job)}>
            {whereOrWhy(job)}
          </td>
        </tr>
      ))}
    </Table>
  );
}
