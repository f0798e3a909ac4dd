// What src/dashboard and the API answer. Times and lengths are milliseconds, and memory is bytes.

export interface Session {
  user: string;
  uid: number | null;
  is_operator: boolean;
  read_only: boolean;
}

export interface Authority {
  accounts: { name: string; parent: string | null; coordinators: string[] }[];
}

export interface Gauge {
  total: number;
  allocated: number;
  outOfService: number;
}

export interface Census {
  name: string;
  running: number;
  waiting: number;
  cpus: number;
  gpus: number;
}

export interface Overview {
  name: string;
  cpus: Gauge;
  memory: Gauge;
  gpus: Gauge;
  nodes: Record<string, number>;
  troubled: { name: string; state: string; reason: string }[];
  troubledCount: number;
  jobs: Census;
  mine: Census;
  users: Census[];
  reasons: Record<string, number>;
  partitions: (Census & { state: string; nodes: number; capacity: Gauge })[];
  pools: { name: string; total: number; used: number }[];
}

export interface JobRow {
  label: string;
  // For links and actions. A range of tasks has its array's.
  id: string;
  name: string;
  user: string;
  account: string;
  partition: string;
  state: string;
  cpus: number;
  memory: number;
  gpus: number;
  nodes: string;
  // How long it has run or, until then, waited.
  time: number;
  limit: number | null;
  ended: number | null;
  note: string;
}

export interface Slice<Row> {
  total: number;
  offset: number;
  rows: Row[];
}

export interface JobList extends Slice<JobRow> {
  tasks: number;
}

export interface Run {
  state: string;
  started: number | null;
  ended: number | null;
  nodes: string;
}

export interface JobDetail {
  now: number;
  job: JobRow;
  facts: {
    submitted: number;
    held: boolean;
    batch: boolean;
    array: string;
    nodeCount: number;
    nodeMemory: number;
    priorityClass: string;
    reservation: string;
    dependencies: string;
    command: string;
    directory: string;
    comment: string;
    stdout: string;
    stderr: string;
  };
  attempts: (Run & { backfilled: boolean; note: string })[];
  steps: (Run & { id: string; name: string; exit: number })[];
  usage: { cpu: number; memory: number; gpu: number; gpuMemory: number } | null;
  // Set for an array.
  tasks: { state: string; count: number; rows: JobRow[] }[] | null;
}

export interface Why {
  state: string;
  message: string;
  expected_start_at: string | null;
  promised_start_at: string | null;
  nodes: { nodes: string; count: number; message: string }[];
  ahead_count: number;
  ahead: { id: string; name: string; user: string }[];
  advice: { message: string; command: string }[];
}

export interface Log {
  size: number;
  offset: number;
  text: string;
}

export type Taken = [allocated: number, total: number];
export type MapNode = [
  name: string,
  state: string,
  rack: string,
  partitions: string[],
  cpus: Taken,
  mebibytes: Taken,
  gpus: Taken,
];

export interface NodeDetail {
  name: string;
  state: string;
  resumable: boolean;
  reason: string;
  reasonUser: string;
  reasonTime: number | null;
  suspicion: string;
  comment: string;
  reservation: string;
  partitions: string[];
  labels: string[];
  system: string;
  load: number | null;
  cpus: Taken;
  memory: Taken;
  gpus: Taken;
}

export interface Stretch {
  start: number;
  end: number | null;
}

export interface Lane {
  name: string;
  state: string;
  cpus: number;
  jobs: (JobRow & Stretch & { nodeCount: number })[];
  leftOut: number;
  reservations: (Stretch & { name: string; maintenance: boolean })[];
}

export interface Timeline extends Slice<Lane> {
  now: number;
  start: number;
  end: number;
}

export interface AccountRow {
  account: string;
  // Empty in the account's own row.
  user: string;
  depth: number;
  description: string;
  share: number;
  usedShare: number;
  running: number;
  // Without the accounts below.
  waitingHere: number;
  inUse: Record<string, number>;
  guarantee: Record<string, number>;
  most: Record<string, number>;
  spentSeconds: number;
  budgetSeconds: number | null;
}

export interface Charts {
  times: number[];
  // The one without a name is all the others.
  accounts: { name: string | null; cpus: number[]; hours: number }[];
  cpuTotal: number;
  gpuTotal: number;
  running: number[];
  waiting: number[];
  starts: number;
  waited: number;
  meanWait: (number | null)[];
  longestWait: (number | null)[];
  gpus: number[];
  gpuHours: number;
  gpusHeldIdle: number[] | null;
}
