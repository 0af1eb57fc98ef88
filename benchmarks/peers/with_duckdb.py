"""Logarithms and ids as DuckDB's SQL: `python -m … ids INPUT OUTPUT`."""

import sys

import duckdb

from benchmarks.shapes import CATEGORIES, COUNTS, LEAST_COUNT


def main(job, source, target):
    types = dict.fromkeys(["label", *COUNTS], "bigint") | dict.fromkeys(CATEGORIES, "varchar")
    duckdb.execute(
        "create table clicks as from read_csv(?, delim='\t', header=false, quote='', columns=?)",
        [source, types],
    )
    columns = [f"ln(1 + greatest({name}, 0))::float as {name}" for name in COUNTS]
    joins = ""
    for name in CATEGORIES:
        duckdb.execute(
            f"create table ids_{name} as select {name}, "
            f"(row_number() over (order by {name}) + 1)::int as id "
            f"from clicks where {name} is not null group by {name} "
            f"having count(*) >= {LEAST_COUNT}"
        )
        columns.append(f"coalesce(ids_{name}.id, ({name} is not null)::int) as {name}")
        joins += f" left join ids_{name} using ({name})"
    rows = f"select label, {', '.join(columns)} from clicks {joins} order by clicks.rowid"
    duckdb.sql(rows).write_parquet(target)


if __name__ == "__main__":
    main(*sys.argv[1:])
