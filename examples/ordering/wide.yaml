# The default order, with nodes reserved for the first four blocked jobs.
scheduling: {reserved_jobs: 4}
