# Jobs start strictly in the order of arrival.
scheduling: {fair_share: 0, most_credit: 0, overdue: unlimited, backfill_order: priority}
backfill: false
