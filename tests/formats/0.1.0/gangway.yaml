# Every key of 0.1.0, with a value that is not its default. Never edit this.
cluster_name: lab
operators: [olga, "@admins"]
administrators: [adam]
reservers: ["@teachers"]
backfill: false
requeue_by_default: no
max_array_tasks: 5000
kill_grace: 45s
node_timeout: 7m
keep_ended: 1h30m
listen: 127.0.0.1:7431
certificate_life: 90d
leader_timeout: 4500ms
cluster_timeout: 20m
cpu: core
container_runtime: podman
spool_pbs_output: off
when_sets_are_full: wait
data_wait: 25m
require_account: true
default_priority_class: low
billing: {cpus: 2, gpu: 30}
each_user:
  running_jobs: 101
  waiting_jobs: 102
  unfinished_jobs: 103
  at_once: {cpus: 64, memory: 1T, nodes: 25%, gpu: 0.5, gpu:a100: 2, matlab: 4}
  widest_job: {nodes: 3}
  longest_job: 2-12:00:00
users:
  - name: ursula
    limits: {running_jobs: 104}

partitions:
  - name: auto
    default: true
    routes: [lab, guests]
  - name: guests
    state: drain
  - name: lab
    nodes: n[1-2],g1
    default_time: 90m
    max_time: 12:00:00
    default_memory_per_cpu: 1.5G
    max_nodes: 2
    sharing: same_user
    tier: 3
    when_preempted: cancel
    users: ["@lab", ursula]
    accounts: [physics]
    priority_classes: [low, urgent]
    limits: {running_jobs: 105}
    each_user: {waiting_jobs: 106}
    narrowest_job: {cpus: 2}
    billing: {cpus: 3}
    keep_free_nodes: 1
    keep_free_for: 40m

nodes:
  - names: g1
    labels: [a100, infiniband]
    priority: -4
    data_sets: [imagenet]
    cpu: thread
    gpu_model: a100
    devices:
      - {kind: fpga, model: u250, files: [/dev/fpga0, /dev/fpga1]}

placement_sets:
  - {name: rack1, nodes: "n[1-2]"}
pools:
  - {name: matlab, count: 12}

reservations:
  - name: course
    start: 2030-01-07T09:00:00+01:00
    length: 3h
    repeat: weekly
    nodes: n1
    users: "@students"
    barred: [bart]
    accounts: [physics]
    lifts_widest_job: true
  - {name: upgrade, start: 2030-02-01 08:00, end: 2030-02-01 18:00, nodes: ALL, maintenance: true}

accounts:
  - name: science
  - name: physics
    parent: science
    description: Physique théorique
    organization: faculty
    weight: 7
    members:
      - "@lab"
      - {name: ursula, weight: 8, default: true, limits: {running_jobs: 107}}
    coordinators: [cora]
    guarantee: {cpus: 16}
    borrow: {cpus: 17}
    lend: {cpus: 9}
    limits: {unfinished_jobs: 108}
    each_user: {unfinished_jobs: 109}
    budget: 20000
    budget_period: quarter
    priority_classes: [low, urgent]
    default_priority_class: urgent

priority_classes:
  - name: low
    priority: -5
  - name: urgent
    description: for deadlines
    priority: 6
    users: [ursula]
    limits: {running_jobs: 110}
    each_user: {running_jobs: 111}
    when_preempted: never
    billing_factor: 2.5

scheduling:
  fair_share: 11h
  half_life: 3w
  width: 1.25
  short_run: 13m
  most_credit: 14h
  overdue: 15d
  predictor: last_two
  reserved_jobs: 16
  plan_on: predictions
  backfill_order: priority
  backfill_ageing: 0.35

preemption:
  enabled: true
  action: suspend
  signal: USR1
  grace: 17s
  worth_waiting: 18m
  protected_for: 19m
  most_times: 20

elastic:
  max_nodes: 3
  max_cost_per_hour: 12.5
  start_after: 21s
  groups:
    - name: cloud
      nodes: cloud[1-2]
      cpus: 22
      memory: 23G
      gpus: 2
      gpu_model: t4
      labels: [spot]
      cost_per_hour: 0.42
      min_nodes: 1
      start: [/opt/site/provider, start]
      stop: [/opt/site/provider, stop]
      start_timeout: 24m
      stop_timeout: 26m
      idle_timeout: 27m
      backoff: 28s
      boot_time: 29s

clusters:
  - name: east
    kubeconfig: /opt/site/east.kubeconfig
    context: east-admin
    cost: {cpus: 0.04}
    data_sets: [genomes]
  - name: annex
    managing: true
    nodes: a[1-2]

isolation:
  cpus: false
  memory: false
  devices: false
  private_tmp: false
  tmp_dir: /scratch

health:
  script: /opt/site/health
  script_before_jobs: false
  interval: 31m
  timeout: 32s
  disks: [/scratch, /home]
  least_free_disk: 33G
  gpus: false
  when_jobs_fail: drain

hooks:
  prolog: /opt/site/prolog
  epilog: /opt/site/epilog
  task_prolog: /opt/site/task-prolog
  task_epilog: /opt/site/task-epilog
  timeout: 34m

notifications:
  mail_command: /usr/bin/mail
  mail_domain: example.org
  hook: /opt/site/notify
  timeout: 35s

roll:
  command: systemctl kexec
  timeout: 36m
