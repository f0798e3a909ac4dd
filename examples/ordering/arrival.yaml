# Jobs stand in the order of arrival, with backfill.
scheduling: {fair_share: 0, most_credit: 0, overdue: unlimited, backfill_order: priority}
