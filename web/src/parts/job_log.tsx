import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { sentence, size } from "../format";
import { jobPath, useLive } from "../live";
import { withQuery } from "../router";
import type { JobDetail, Log } from "../types";
import { Card, Segments } from "./basics";

const TAIL = 64 * 1024;
const LONG_TAIL = 1024 * 1024;
// eslint-disable-next-line no-control-regex -- colour codes begin with an escape
const COLOUR_CODE = /\x1b\[[0-9;?]*[A-Za-z]/g;

// As a terminal would leave it: a progress bar shows only its last state.
function readable({ text, offset }: Log): string {
  const lines = text.replace(COLOUR_CODE, "").split("\n");
  const whole = offset > 0 && lines.length > 2 ? lines.slice(1) : lines;
  return whole.map((line) => line.split("\r").filter(Boolean).at(-1) ?? "").join("\n");
}

function Tail({ id, stream, isOver }: { id: string; stream: string; isOver: boolean }): JSX.Element {
  const [limit, setLimit] = useState(TAIL);
  const { data, problem } = useLive<Log>(
    withQuery(jobPath(id, "logs"), { stream, offset: -limit, limit }),
    isOver ? 30_000 : 2000,
  );
  // While someone reads further up, the text holds still.
  const [held, hold] = useState<Log>();
  const log = held ?? data;
  const box = useRef<HTMLPreElement>(null);
  useLayoutEffect(() => {
    if (!held) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [held, log?.text]);

  if (!log) return <p class="muted">{problem ? sentence(problem.message) : "Loading…"}</p>;
  if (log.size === 0) return <p class="muted">{isOver ? "It wrote nothing." : "It has written nothing yet."}</p>;
  const follow = ({ currentTarget: pre }: JSX.TargetedEvent<HTMLPreElement>): void =>
    hold(pre.scrollHeight - pre.scrollTop - pre.clientHeight > 8 ? log : undefined);
  const showMore = (): void => {
    hold(undefined);
    setLimit(LONG_TAIL);
  };
  return (
    <>
      <pre ref={box} class="log" tabIndex={0} onScroll={follow}>
        {readable(log)}
      </pre>
      <p class="toolbar muted">
        {log.offset > 0 && `The last ${size(log.size - log.offset)} of ${size(log.size)}.`}
        {log.offset > 0 && limit === TAIL && <button onClick={showMore}>Show more</button>}
        {log.offset > 0 && limit > TAIL && <code>gangway logs {id}</code>}
        {held && held.size !== data?.size && <button onClick={() => hold(undefined)}>Follow new output</button>}
      </p>
    </>
  );
}

const STREAMS = [
  ["stdout", "Output"],
  ["stderr", "Errors"],
] as const;

export function JobLog({ detail: { job, facts }, isOver }: { detail: JobDetail; isOver: boolean }): JSX.Element {
  const [stream, setStream] = useState("stdout");
  const choice = facts.stdout !== facts.stderr && (
    <Segments label="File" options={STREAMS} value={stream} onChange={setStream} />
  );
  return (
    <Card title="Log" aside={choice}>
      <Tail key={stream} id={job.id} stream={stream} isOver={isOver} />
    </Card>
  );
}
