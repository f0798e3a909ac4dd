const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const fine = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const count = (value: number): string => (Math.abs(value) < 100 ? fine : whole).format(value);
export const counted = (value: number, thing: string): string => `${count(value)} ${thing}${value === 1 ? "" : "s"}`;
export const sum = (values: number[]): number => values.reduce((a, b) => a + b, 0);

// Only nothing is 0%, and only everything is 100%.
export function percent(part: number, total = 1): string {
  const exact = total > 0 ? (100 * part) / total : 0;
  if (exact > 0 && exact < 1) return "<1%";
  return `${exact > 99 && exact < 100 ? 99 : Math.round(exact)}%`;
}

export function size(bytes: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${count(bytes / 1024 ** power)} ${units[power] ?? ""}`;
}

// The two largest units.
export function length(milliseconds: number): string {
  if (milliseconds > 0 && milliseconds < 1000) return `${Math.round(milliseconds)}ms`;
  const seconds = Math.floor(milliseconds / 1000);
  const two = (large: number, largeUnit: string, small: number, smallUnit: string): string =>
    `${Math.floor(large)}${largeUnit}${small >= 1 ? ` ${Math.floor(small)}${smallUnit}` : ""}`;
  if (seconds >= 86400) return two(seconds / 86400, "d", (seconds / 3600) % 24, "h");
  if (seconds >= 3600) return two(seconds / 3600, "h", (seconds / 60) % 60, "m");
  return seconds >= 60 ? two(seconds / 60, "m", seconds % 60, "s") : `${seconds}s`;
}

const dayFormat = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const minuteFormat = new Intl.DateTimeFormat(undefined, { timeStyle: "short", hourCycle: "h23" });
const secondFormat = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

export const day = (time: number): string => dayFormat.format(time);

// In the viewer's zone, with the date unless it is today's.
export function clock(time: number, withSeconds = false): string {
  const [then, now] = [new Date(time), new Date()];
  const year = then.getFullYear() === now.getFullYear() ? "" : ` ${then.getFullYear()}`;
  const date = then.toDateString() === now.toDateString() ? "" : `${day(time)}${year}, `;
  return date + (withSeconds ? secondFormat : minuteFormat).format(time);
}

// For the mark of an axis: midnight is named by its day.
export function tick(time: number): string {
  const moment = new Date(time);
  if (moment.getSeconds() > 0) return secondFormat.format(time);
  return moment.getHours() + moment.getMinutes() === 0 ? day(time) : minuteFormat.format(time);
}

export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);
export const sentence = (text: string): string => capitalised(text) + (/[.?!]$/.test(text) ? "" : ".");
export const stateText = (state: string): string =>
  state === "pending" ? "Waiting" : capitalised(state.replaceAll("_", " "));

const REASONS: Record<string, string> = {
  none: "About to be looked at",
  priority: "Other jobs come first",
  resources: "Waits for room",
  dependency: "Waits for another job",
  dependency_never_satisfied: "A dependency has failed",
  held_by_user: "Held by its owner",
  held_by_operator: "Held by an operator",
  begin_time: "Its time has not come",
  array_throttle: "Its array runs only so many at once",
  nodes_unavailable: "Nodes are out of service",
  partition_down: "Its partition is down",
  unsatisfiable: "No node has what it needs",
  limit: "A limit or budget is reached",
  reservation: "Waits for its reservation",
  nodes_reserved: "Nodes are reserved",
  nodes_starting: "Nodes are starting",
  stray_process: "Processes outside jobs hold its devices",
  user_lookup: "Waits for the user directory",
  pool: "A pool is used up",
  preempting: "Jobs are making way",
};

export const reasonText = (code: string): string => REASONS[code] ?? stateText(code);

export type Tone = "busy" | "good" | "wait" | "bad" | "quiet";

// Of jobs, nodes and partitions.
export function toneOf(state: string): Tone {
  if (["running", "completing", "busy"].includes(state)) return "busy";
  if (["completed", "up"].includes(state)) return "good";
  if (["pending", "suspended", "draining", "drained", "starting", "interrupted"].includes(state)) return "wait";
  const isBad = /^(down|unreachable|inactive|.*failed|timed_out|out_of_memory|missed_deadline|preempted)$/;
  return isBad.test(state) ? "bad" : "quiet";
}

export const hasEnded = (state: string): boolean => !["pending", "running", "suspended", "completing"].includes(state);

const collator = new Intl.Collator("en", { numeric: true });
// n2 comes before n10.
export const byNumber = (a: string, b: string): number => collator.compare(a, b);
