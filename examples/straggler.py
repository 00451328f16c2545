"""Finds the slow rank in a dataset from `mstx export --format parquet`.

python straggler.py duckdb DATASET
python straggler.py spark DATASET
"""

import argparse
from pathlib import Path
from typing import Any

QUERY = Path(__file__).with_suffix(".sql").read_text()


def with_duckdb(dataset: str) -> list[Any]:
    import duckdb

    duckdb.read_parquet(f"{dataset}/*/*/*.parquet", hive_partitioning=True).create_view("events")
    return list(duckdb.execute(QUERY).fetchall())


def with_spark(dataset: str) -> list[Any]:
    from pyspark.sql import SparkSession  # type: ignore[import-not-found, unused-ignore]

    with SparkSession.builder.appName("straggler").getOrCreate() as spark:
        spark.read.parquet(dataset).createOrReplaceTempView("events")
        return list(spark.sql(QUERY).collect())


if __name__ == "__main__":
    engines = {"duckdb": with_duckdb, "spark": with_spark}
    parser = argparse.ArgumentParser(description="Finds the slow rank in a Parquet export.")
    parser.add_argument("engine", choices=engines)
    parser.add_argument("dataset")
    arguments = parser.parse_args()
    for rank, domain, name, total, excess in engines[arguments.engine](arguments.dataset):
        print(f"rank {rank}: {total:.1f} ms in {name!r} ({domain!r}), {excess:+.1f} ms against the median")
