"""Adds up a million squares, a share of them on each node of the Ray cluster."""

import os

import ray


def sum_of_squares(numbers: range) -> tuple[int, str]:
    return sum(n * n for n in numbers), os.environ["SLURMD_NODENAME"]


def main() -> None:
    ray.init()
    nodes = int(os.environ["SLURM_JOB_NUM_NODES"])
    # It is ready once every node has joined.
    group = ray.util.placement_group([{"CPU": 1}] * nodes, strategy="STRICT_SPREAD")
    ray.get(group.ready(), timeout=300)

    task = ray.remote(sum_of_squares)
    places = [ray.util.scheduling_strategies.PlacementGroupSchedulingStrategy(group, i) for i in range(nodes)]
    shares = ray.get(
        [task.options(scheduling_strategy=place).remote(range(i, 10**6, nodes)) for i, place in enumerate(places)]
    )
    print(f"the sum is {sum(total for total, _ in shares)}, from {','.join(sorted(node for _, node in shares))}")


if __name__ == "__main__":
    main()
