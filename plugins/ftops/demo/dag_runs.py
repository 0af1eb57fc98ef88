"""Runs example DAGs through Airflow with no server. Started inside a demo home."""

from __future__ import annotations

import json
import os
import sys
from datetime import UTC, datetime, time
from importlib import import_module
from pathlib import Path

from ftops.demo.data import yesterday


def main(states_file: str, conf: str, *dag_ids: str) -> None:
    """Write a line `dag_id state` as each run ends. `DAG.test` returns normally on a failure."""
    sys.path.append(os.environ["AIRFLOW__CORE__DAGS_FOLDER"])
    for dag_id in dag_ids:
        dag = import_module(dag_id).dag
        midnight = datetime.combine(yesterday(), time(), UTC)
        run = dag.test(logical_date=midnight, run_conf=json.loads(conf))
        with Path(states_file).open("a") as states:
            print(dag_id, getattr(run.state, "value", run.state), file=states)


if __name__ == "__main__":
    main(*sys.argv[1:])
