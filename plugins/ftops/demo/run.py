"""The two forms of `ftops demo`."""

from __future__ import annotations

import json
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from ftops.demo.home import USER, Home, stop

DAGS = (
    "ftops_incremental_dummy",
    "ftops_train_then_apply",
    "ftops_model_ready",
    "ftops_cross_validation",
    "ftops_numeric_transforms",
    "ftops_weekly_retrain",
    "ftops_daily_dummy",
    "ftops_encode_predictions",
    "ftops_monthly_compaction",
)


def _created(folder: str, engine: str, console: Console) -> Home:
    home = Home(Path(folder), {"AIRFLOW__FTOPS__ENGINE": engine})
    console.print(f"Writing sample data and an Airflow home to {home.folder}")
    home.create()
    if home.edited:
        console.print(f"Kept as you edited them: {', '.join(home.edited)}. Delete one to renew it.")
    return home


def run_demo(folder: str, engine: str) -> bool:
    """Run every example DAG, show what each made, and say whether all succeeded."""
    console = Console(markup=False, highlight=False, soft_wrap=True)
    home = _created(folder, engine, console)
    states = home.logs / "states.txt"
    states.write_text("")
    shutil.rmtree(home.folder / "out", ignore_errors=True)
    conf = json.dumps({"engine": engine})
    process = home.start("runs", "ftops.demo.dag_runs", str(states), conf, *DAGS)
    ended: dict[str, str] = {}
    try:
        with console.status("Running the example DAGs"), states.open() as lines:
            while (
                (line := lines.readline()) or process.poll() is None or (line := lines.readline())
            ):
                if line:
                    dag_id, state = line.split()
                    ended[dag_id] = state
                    _show(home, dag_id, state, console)
                time.sleep(0.2)
    finally:
        stop([process])
    if failed := [dag_id for dag_id in DAGS if ended.get(dag_id) != "success"]:
        console.print(f"Failed: {', '.join(failed)}. See {home.logs / 'runs.log'}", style="red")
        return False
    console.print("Each output folder has a report.html. Try `ftops inspect FOLDER` as well,")
    console.print("or `ftops demo --ui` to trigger these DAGs from Airflow's UI.")
    return True


def _show(home: Home, dag_id: str, state: str, console: Console) -> None:
    console.print(f"\n{dag_id}: {state}", style="bold green" if state == "success" else "bold red")
    table = Table("Job", "Rows", "Features", "Output", box=box.SIMPLE_HEAD, show_edge=False)
    table.columns[-1].overflow = "fold"
    paths = sorted((home.folder / "out" / dag_id).rglob("manifest.json"), key=os.path.getmtime)
    if not paths:
        return
    common = os.path.commonpath([path.parent for path in paths])
    console.print(f"  in {os.path.relpath(common)}")
    for path in paths:
        manifest = json.loads(path.read_bytes())
        result = manifest["result"]
        features = (
            "{numFeatures:,} (+{newFeatures:,})".format(**result) if "instances" in result else ""
        )
        table.add_row(
            manifest["job"], f"{result['rows']:,}", features, os.path.relpath(path.parent, common)
        )
    console.print(table, soft_wrap=False)


def serve_demo(folder: str, engine: str, port: int) -> None:
    console = Console(markup=False, highlight=False, soft_wrap=True)
    home = _created(folder, engine, console)
    with suppress(KeyboardInterrupt), home.serving(port) as processes:
        console.print(f"Airflow is at http://127.0.0.1:{port}")
        console.print(f"Log in as {USER} with the password {home.password}")
        console.print("Ctrl-C stops it.")
        while all(process.poll() is None for process in processes):
            time.sleep(0.5)
        names = "api-server", "scheduler", "dag-processor"
        stopped = next(n for n, own in zip(names, processes, strict=True) if own.poll() is not None)
        raise OSError(
            f"Airflow's {stopped} stopped. See {home.logs / stopped}.log, and start again."
        )
