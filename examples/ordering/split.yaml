# For 100 nodes: short jobs have 16 of their own, and only jobs too wide for their part may use all.
scheduling: {fair_share: 0, most_credit: 0, overdue: unlimited, backfill_order: priority}
partitions:
  - {name: any, routes: [short, long, wide]}
  - {name: short, nodes: "n[1-16]", max_time: 1h}
  - {name: long, nodes: "n[17-100]"}
  - {name: wide}
