"""Schedules, backfills and kills under a real scheduler, on PostgreSQL."""

import csv
import json
import os
from collections import Counter
from contextlib import suppress
from datetime import date, timedelta

import polars as pl
import psutil
import pytest
from upath import UPath

from ftops.artifacts.index_store import IndexStore
from ftops.demo.data import yesterday
from tests.servers import S3_SECRET, wait_for
from tests.support import cells, decoded, index

pytestmark = [pytest.mark.e2e, pytest.mark.xdist_group("scheduler")]
DAILY = "ftops_daily_dummy"


def day(back):
    return str(yesterday() - timedelta(days=back))


def features(row):
    interests = set(row["interests"].split("|")) - {""}
    ad, crossed_city = row["ad"], row["city"].replace("_", "\\_")
    singles = {
        f"user_{row['user']}",
        f"ad_{ad}",
        f"city_{row['city']}",
        f"ad_city_{ad}_{crossed_city}",
    }
    return (
        singles
        | {f"interests_{i}" for i in interests}
        | {f"ad_interests_{ad}_{i}" for i in interests}
    )


def test_backfills_a_cleared_day_and_a_manual_run_leave_one_index(airflow):
    folder = airflow.home.folder
    conf = {
        "index_store": str(folder / "out" / "shared_index"),
        "output_root": str(folder / "days"),
    }

    def backfill(first, last, *flags):
        dates = (
            "--from-date",
            day(first),
            "--to-date",
            day(last),
            "--dag-run-conf",
            json.dumps(conf),
        )
        command = "backfill", "create", "--dag-id", DAILY, "--max-active-runs", "4", *dates, *flags
        assert airflow.home.start("backfill", "airflow", *command).wait() == 0

    airflow.unpause(DAILY)
    backfill(10, 1)
    runs = airflow.settled(DAILY, 10).values()
    spans = sorted(
        (run["start_date"], run["end_date"]) for run in runs if run["run_type"] == "backfill"
    )
    assert spans[3][0] < spans[0][1], "four runs should have overlapped"
    wait_for(
        lambda: all(
            b["completed_at"] for b in airflow.api(f"/backfills?dag_id={DAILY}")["backfills"]
        ),
        "the backfill to close",
    )
    backfill(12, 11, "--run-backwards")
    cleared = next(run["dag_run_id"] for run in runs if run["logical_date"].startswith(day(5)))
    airflow.api(f"/dags/{DAILY}/dagRuns/{cleared}/clear", {"dry_run": False})
    airflow.trigger(DAILY, day=day(-1), **conf)
    assert {run["state"] for run in airflow.settled(DAILY, 14).values()} == {"success"}

    store = IndexStore(UPath(conf["index_store"]))
    names = store.names(store.newest()).read().to_list()
    # The cleared day adds a version if days before it finished after its first run.
    assert store.numbers() in (list(range(1, 14)), list(range(1, 15)))
    newest = store.newest().number
    seen, bins, counted = set(), set(), []
    for back in [*range(1, 13), -1]:
        result = json.loads((folder / "days" / DAILY / day(back) / "manifest.json").read_bytes())[
            "result"
        ]
        with (folder / "data" / "daily" / day(back) / "clicks.csv").open() as file:
            rows = list(csv.DictReader(file))
        known, found = set(names[: result["numFeatures"]]), decoded(result, names)
        assert list(index(result)) == names[: result["numFeatures"]]
        for row, (target, own) in zip(rows, found, strict=True):
            [price] = [name for name in own if name.startswith("price_")]
            assert (target, own - {price}) == (row["clicked"], features(row) & known)
            bins.add((float(row["price"]), int(price.removeprefix("price_"))))
        today = Counter(name for row in rows for name in features(row))
        assert {name for name, count in today.items() if count >= 3} <= known
        seen |= today.keys()
        counted.append(result["countedRuns"])
    in_order = [number for _, number in sorted(bins)]
    assert in_order == sorted(in_order), "every day should have had the same bins"
    assert {name for name in names if not name.startswith("price_")} < seen
    assert 1 < max(counted) <= 7

    consumer = "ftops_encode_predictions"

    def pinned():
        runs = airflow.settled(consumer)
        assert {run["state"] for run in runs.values()} == {"success"}
        return {airflow.xcom(consumer, run_id, "encode", "index") for run_id in runs}

    wait_for(lambda: f"{store.path}@{newest}" in pinned(), "a run on the newest version")
    events = airflow.api("/assets/events?limit=100")["asset_events"]
    assert (newest, len(names)) in {
        (e["extra"]["indexVersion"], e["extra"]["numFeatures"]) for e in events
    }

    lineage = map(json.loads, (airflow.home.logs / "lineage.jsonl").read_text().splitlines())
    outputs = {one["name"] for event in lineage for one in event["outputs"]}
    assert str(folder / "days" / DAILY / day(3) / "instances") in outputs


def test_a_missing_partition_fails_clearly(airflow):
    run_id, state = airflow.finish(DAILY, day="2020-01-01")
    path = f"/dags/{DAILY}/dagRuns/{run_id}/taskInstances/encode"
    assert (state, airflow.api(path)["try_number"]) == ("failed", 1)
    assert "daily/2020-01-01 does not exist" in json.dumps(airflow.api(f"{path}/logs/1"))


def test_s3_credentials_reach_no_log_or_xcom_and_the_report_is_served(airflow, s3):
    (s3.bucket / "in.csv").write_bytes((airflow.home.folder / "data/clicks/day1.csv").read_bytes())
    run_id, state = airflow.finish("on_s3", root=str(s3.bucket).rstrip("/"))
    assert state == "success"
    assert airflow.fetch(f"/ftops/report/on_s3/{run_id}/encode/-1")[0] == 200
    assert S3_SECRET not in json.dumps(airflow.xcom("on_s3", run_id, "encode"))
    logs = [*airflow.home.logs.iterdir(), *(airflow.home.folder / "airflow/logs").rglob("*.log")]
    assert not [log for log in logs if S3_SECRET.encode() in log.read_bytes()]


def is_spark(process):
    with suppress(psutil.NoSuchProcess):  # A shell of spark-submit's may just have ended.
        return process.name() == "java" or "pyspark.daemon" in process.cmdline()


@pytest.mark.parametrize("connection", [None, "submit"], ids=["embedded", "submitted"])
def test_killing_the_task_stops_spark_and_leaves_no_jvm(airflow, java, tmp_path, connection):
    (tmp_path / "0").write_text("0.12345,6.54321\n" * 2_000_000)
    for number in range(1, 300):
        os.link(tmp_path / "0", tmp_path / str(number))
    run_id = airflow.trigger("endless", input=str(tmp_path), connection=connection)
    outputs = airflow.home.folder / "out" / "endless"
    wait_for(lambda: list(outputs.glob(".out.*/files/data/part-*")), "Spark to write")
    family = psutil.Process(airflow.processes[1].pid).children(recursive=True)
    spark = [one for one in family if is_spark(one)]
    assert spark
    airflow.api(f"/dags/endless/dagRuns/{run_id}", {"state": "failed"}, "PATCH")

    def gone(process):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE

    wait_for(lambda: all(map(gone, spark)), "Spark to stop", 60)
    wait_for(lambda: not list(outputs.iterdir()), "the staging area to go", 30)


def test_a_weekly_retrain_on_schedule_and_in_a_backfill(airflow):
    weekly = "ftops_weekly_retrain"
    airflow.unpause(weekly)
    window = {"from_date": f"{day(35)}T00:00:00Z", "to_date": f"{day(22)}T00:00:00Z"}
    airflow.api("/backfills", {"dag_id": weekly, **window, "dag_run_conf": {"days": 5}})
    runs = airflow.settled(weekly, 3)
    assert sorted(run["run_type"] for run in runs.values()) == ["backfill"] * 2 + ["scheduled"]
    for run_id, run in runs.items():
        assert run["state"] == "success"
        days, last = 5 if run["run_type"] == "backfill" else 14, run["logical_date"][:10]
        assert date.fromisoformat(last).isoweekday() == 7
        split = airflow.xcom(weekly, run_id, "split")
        assert {row[-1] for row in cells(split["test"])} == {"dt", last}
        assert airflow.xcom(weekly, run_id, "fit", "rows") == 1000 * (days - 1)
        assert airflow.xcom(weekly, run_id, "apply", "rows") == 1000


def test_in_overlapping_backfills_a_task_has_its_own_runs_model_or_fails(airflow):
    airflow.unpause("one_path")
    window = {"from_date": f"{day(6)}T00:00:00Z", "to_date": f"{day(1)}T00:00:00Z"}
    airflow.api("/backfills", {"dag_id": "one_path", **window, "max_active_runs": 4})
    runs, folder = airflow.settled("one_path", 6), airflow.home.folder
    asked = pl.read_csv(folder / "data/to_predict.csv")["price"]
    assert {run["state"] for run in runs.values()} == {"success", "failed"}
    for run_id, run in runs.items():
        own = run["logical_date"][:10]
        if run["state"] == "failed":
            log = airflow.api(f"/dags/one_path/dagRuns/{run_id}/taskInstances/apply/logs/1")
            assert "has replaced it" in json.dumps(log)
            assert not (folder / "out/one_path" / own).exists()
        else:
            prices = pl.read_csv(folder / f"data/lake/dt={own}/clicks.csv")["price"]
            found = pl.read_csv(folder / "out/one_path" / own / "data/*")["price"]
            assert found.to_list() == pytest.approx(list((asked - prices.mean()) / prices.std()))


def test_mapped_tasks_need_their_own_outputs_and_those_make_one_input(airflow):
    run_id, _ = airflow.finish("mapped")
    tasks = airflow.api(f"/dags/mapped/dagRuns/{run_id}/taskInstances")["task_instances"]
    assert sorted(own["state"] for own in tasks if own["task_id"] == "same") == [
        "failed",
        "success",
    ]
    assert airflow.xcom("mapped", run_id, "all", "rows") == 10_000


def test_a_backfill_of_one_fixed_day_is_refused(airflow):
    window = {"from_date": f"{day(40)}T00:00:00Z", "to_date": f"{day(40)}T00:00:00Z"}
    airflow.unpause(DAILY)
    before = len(airflow.runs(DAILY))
    airflow.api("/backfills", {"dag_id": DAILY, **window, "dag_run_conf": {"day": day(1)}})
    [run] = [
        r for r in airflow.settled(DAILY, before + 1).values() if day(40) in str(r["logical_date"])
    ]
    _, tab, _ = airflow.fetch(f"/ftops/report/{DAILY}/{run['dag_run_id']}/encode/-1")
    assert (run["state"], "Clear Day" in tab) == ("failed", True)
