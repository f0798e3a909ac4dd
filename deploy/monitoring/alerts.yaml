groups:
  - name: gangway
    rules:
      - alert: GangwayDown
        expr: max by (job) (up{job="gangway"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No controller answers, or the token for scraping has expired.
          description: Running jobs go on, and none starts. Run `gangway doctor` on the controller's host.
      - alert: GangwayStoreFailing
        expr: gangway_store_failing == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The controller cannot write to its store.
          description: Submissions and changes are refused. The controller's log has the cause.
      - alert: GangwayDiskFull
        expr: gangway_disk_full == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The controller's disk is full, so no job is accepted or started.
          description: Free some room, or run `gangway store prune`.
      - alert: GangwaySlowCommits
        expr: rate(gangway_commit_seconds_total[10m]) / rate(gangway_commits_total[10m]) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A commit to the store takes {{ $value | humanizeDuration }}.
          description: Every submission and start waits for one. Check the store's disk or database.
      - alert: GangwayRestarting
        expr: changes(gangway_start_time_seconds[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: The controller has started {{ $value }} times in half an hour.
          description: See its log.
      - alert: GangwayNodesDown
        expr: sum without (state) (gangway_nodes{state=~"down|unreachable"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Nodes down or unreachable: {{ $value }}."
          description: "`gangway nodes` says which, and why."
      - alert: GangwayMuchOutOfService
        expr: sum without (state) (gangway_cpus{state="out_of_service"}) / sum without (state) (gangway_cpus) > 0.25
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the CPUs are out of service."
          description: "`gangway nodes` says which nodes, and why."
      - alert: GangwayJobsLostToNodes
        expr: increase(gangway_jobs_ended_total{state="node_failed"}[30m]) > 10
        labels: {severity: warning}
        annotations:
          summary: More than 10 jobs have ended with their nodes in half an hour.
          description: "`gangway jobs --state node_failed --since 1h` lists them."
      - alert: GangwayLongWait
        expr: gangway_longest_wait_seconds > 3 * 86400
        for: 30m
        labels: {severity: info}
        annotations:
          summary: A job in partition {{ $labels.partition }} has waited {{ $value | humanizeDuration }}.
          description: "`gangway why JOB` says what holds it."
      - alert: GangwayJobsCanNeverStart
        expr: gangway_waiting_jobs{reason=~"unsatisfiable|dependency_never_satisfied"} > 0
        for: 6h
        labels: {severity: info}
        annotations:
          summary: "Jobs that wait in vain ({{ $labels.reason }}): {{ $value }}."
          description: Their owners should change or cancel them.
      - alert: GangwayBudgetNearlySpent
        expr: gangway_account_budget_used_ratio > 0.9
        labels: {severity: info}
        annotations:
          summary: Account {{ $labels.account }} has spent {{ $value | humanizePercentage }} of its budget.
          description: Its jobs wait once it is spent.
