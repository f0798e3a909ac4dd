# A queue for each length of job. Shorter queues always go first.
scheduling: {fair_share: 0, most_credit: 0, overdue: unlimited, backfill_order: priority}
partitions:
  - {name: any, routes: [short, medium, long]}
  - {name: short, max_time: 1h, tier: 2}
  - {name: medium, max_time: 12h, tier: 1}
  - {name: long, tier: 0}
