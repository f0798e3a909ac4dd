"""Adds up a million squares, a share of them on each core of the Spark cluster."""

import os
from collections.abc import Iterable, Iterator

from pyspark import SparkContext


def sum_of_squares(numbers: Iterable[int]) -> Iterator[tuple[int, str]]:
    yield sum(n * n for n in numbers), os.environ["SLURMD_NODENAME"]


def main() -> None:
    with SparkContext(appName="squares") as spark:
        shares = spark.parallelize(range(10**6), spark.defaultParallelism).mapPartitions(sum_of_squares).collect()
    print(f"the sum is {sum(total for total, _ in shares)}, from {','.join(sorted({node for _, node in shares}))}")


if __name__ == "__main__":
    main()
