# So that every metric has a sample.
pools:
  - {name: matlab, count: 4}
accounts:
  - {name: physics, budget: 100}
