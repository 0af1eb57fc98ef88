"""Both engines write the same bytes."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc

import ftops
from ftops.engines.spark import engine
from ftops.engines.spark.engine import DRIVER_KEYS_SETTING, SparkEngine
from ftops.engines.spark.session import EMBEDDED
from ftops.io import parts
from tests.engines.spark_tables import check_spark_tables
from tests.io.lakes import Delta, Iceberg
from tests.servers import python_without_ftops
from tests.support import (
    content,
    dummy,
    dummy_config,
    every_transform,
    manifest,
    mixed_rows,
    scaler,
    text,
)

pytestmark = [pytest.mark.e2e, pytest.mark.xdist_group("spark")]
JOBS = {
    **every_transform(),
    "split": ftops.Split(method="kfold", folds=2, stratify=0),
    "split by group": ftops.Split(group=3),
    "split by time": ftops.Split(order_by=1),
    "split by group and class": ftops.Split(group=3, stratify=0),
    "bootstrap": ftops.Split(method="bootstrap"),
    "resample": ftops.Resample(label_column=0, method="over"),
}


@pytest.fixture(scope="module")
def spark(java, tmp_path_factory):
    from pyspark.sql import SparkSession

    os.environ["PYSPARK_PYTHON"] = sys.executable
    settings = {**EMBEDDED, "spark.sql.shuffle.partitions": "3"}
    settings["spark.sql.warehouse.dir"] = str(tmp_path_factory.mktemp("warehouse"))
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(autouse=True)
def several_parts(monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 16_000)


@pytest.mark.parametrize("name", JOBS)
def test_every_job(bench, spark, monkeypatch, name):
    monkeypatch.setattr(SparkEngine, "gather_limit", 50)  # Exact ranks by passes.
    path, options = (
        bench.file([*mixed_rows(), [1]]),
        {"sample_rate": 0.8, "on_bad_rows": "set-aside"},
    )
    local = bench.run(JOBS[name], path, **options)
    on_spark = bench.run(JOBS[name], path, spark_session=spark, parallelism=3, **options)
    assert content(on_spark) == content(local)
    assert manifest(on_spark)["versions"]["spark"] == spark.version
    if "model" in local:
        options["output_format"] = "parquet"
        applied = bench.apply(local, path, spark_session=spark, **options)
        assert content(applied) == content(bench.apply(local, path, **options))


@pytest.mark.parametrize("limits", [{}, {"count_threshold": 2, "max_features": 260}])
def test_a_vocabulary_too_large_for_the_driver(bench, spark, limits):
    features = ["f3", "f1"], ["f2_f3"]
    first = bench.run(dummy(*features), mixed_rows(60, seed=1))["featureIndexs"]
    job = dummy(*features, feature_index=first, neg_sample_rate=0.7, **limits)
    path = bench.file([*mixed_rows(), *[[1, 0, 0, 0, 0, 0]] * 600, [1, "深", "é", "z", 0, 0]])
    large = bench.run(job, path, spark_session=spark, spark_conf={DRIVER_KEYS_SETTING: 10})
    assert "number" in manifest(large)["seconds"]
    assert content(large) == content(bench.run(job, path))
    assert spark.conf.get(DRIVER_KEYS_SETTING, None) is None


@pytest.mark.parametrize("keys", [10, 10**6], ids=["on the cluster", "on the driver"])
def test_days_on_a_store_and_its_compaction(bench, spark, keys):
    def days(store, **options):
        for day in 1, 2, 3:
            counted = {"count_threshold": 3, "count_days": 2, "as_of": f"2026-01-0{day}"}
            ids = ftops.Categorify(columns="1,4", index_store=store, **counted)
            job = ftops.Pipeline(config={"steps": [ftops.Discrete(columns="1"), ids]})
            yield content(bench.run(job, mixed_rows(300, seed=day), **options))
        result = ftops.run(ftops.CompactIndex(unused_days=1), store, bench.path())
        assert result["dropped"]
        yield [path.read_bytes() for path in sorted(Path(result["mapping"]).iterdir())]

    on_spark = days(bench.path(), spark_session=spark, spark_conf={DRIVER_KEYS_SETTING: keys})
    assert list(on_spark) == list(days(bench.path()))


def test_an_index_with_full_chunks(bench, spark):
    seed = bench.file("".join(f"f3_x{n}:{n}\n" for n in range(1_000_100)))
    path, results = bench.file([*mixed_rows(), [1, 0, 0, "x700000", 0, 0]]), []
    for options in {}, {"spark_session": spark, "spark_conf": {DRIVER_KEYS_SETTING: 1000}}:
        job = dummy(["f3"], index_store=bench.path(), feature_index=seed)
        results.append(content(fit := bench.run(job, path, **options)))
        assert text(bench.apply(fit, path, **options)).endswith("1,700000\n")
    assert results[0] == results[1]


def test_wide_sparse_pca(bench, spark, monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 40_000)
    rng = np.random.default_rng(0)
    rows = (" ".join(f"{i}:1" for i in np.unique(rng.zipf(1.2, 12) % 5000)) for _ in range(600))
    path, job = bench.file("".join(f"1 {row}\n" for row in rows)), ftops.PCA(k=2)
    assert content(bench.run(job, path, spark_session=spark)) == content(bench.run(job, path))


@pytest.mark.parametrize("keys", [1, 10**6])
def test_the_first_bad_row_is_named_by_its_true_line(bench, spark, keys):
    rows = [[1, f"v{n}"] for n in range(3000)]
    rows[1700] = rows[2900] = [1]
    with pytest.raises(ftops.InputError, match="line 1701: the row has 1 cell "):
        bench.run(dummy(), rows, spark_session=spark, spark_conf={DRIVER_KEYS_SETTING: keys})


def test_s3(bench, spark, s3):
    (s3.bucket / "in.csv").write_bytes(bench.file(mixed_rows()).read_bytes())
    job = dummy(["f3"], index_store=f"{s3.bucket / 'store'}")
    paths = s3.bucket / "in.csv", s3.bucket / "out"
    result = ftops.run(job, *paths, spark_session=spark, storage_options=s3.options)
    written = b"".join(
        map(s3.bucket.fs.cat_file, s3.bucket.fs.ls(result["instances"], detail=False))
    )
    assert written.decode() == text(bench.run(dummy(["f3"]), mixed_rows()))


def test_a_path_that_executors_cannot_see(bench, spark, monkeypatch):
    start = SparkEngine.__init__

    def on_the_drivers_own_disk(engine, *arguments):
        start(engine, *arguments)
        engine.marker.unlink()

    monkeypatch.setattr(SparkEngine, "__init__", on_the_drivers_own_disk)
    with pytest.raises(
        ftops.InputError, match=r"executor cannot see .* storage that all executors share"
    ):
        bench.run(scaler(), "1,2\n", spark_session=spark)


def embedded(bench, **environment):
    arguments = "normalizer", bench.file("3,4\n"), bench.path(), "--engine", "spark"
    command = [sys.executable, "-m", "ftops.cli", *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_missing_java(bench):
    ran = embedded(bench, JAVA_HOME=str(bench.folder))
    assert (ran.returncode, "Spark needs Java 17" in ran.stderr) == (2, True)


def test_a_library_that_executors_lack(bench, java):
    ran = embedded(bench, PYSPARK_PYTHON=python_without_ftops(bench.path(), hidden=["polars"]))
    assert (ran.returncode, "The Spark executors lack polars" in ran.stderr) == (2, True), (
        ran.stderr
    )


def test_a_spark_master_means_the_spark_engine_on_the_command_line_too(bench):
    arguments = "normalizer", bench.file("3,4\n"), bench.path(), "--spark-master", "local[1]"
    environment = os.environ | {"JAVA_HOME": str(bench.folder)}
    command = [sys.executable, "-m", "ftops.cli", *arguments]
    ran = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert "Spark needs Java 17" in ran.stderr


@pytest.mark.parametrize("name", ["split by group", "impute"])
def test_sums_by_key_too_many_for_the_driver(bench, spark, name):
    path = bench.file(mixed_rows())
    large = bench.run(JOBS[name], path, spark_session=spark, spark_conf={DRIVER_KEYS_SETTING: 10})
    assert content(large) == content(bench.run(JOBS[name], path))


def test_spark_reads_back_what_it_wrote(bench, spark):
    frame = spark.sql(
        "select id * 1.0d as price, timestamp'9999-12-31 12:00:00' as until, "
        "timestamp_ntz'2024-01-01 10:00:00' as local, date'0001-01-01' as day, "
        "cast(1.5 as decimal(38, 10)) as cost, array(timestamp'2024-01-01') as times, "
        "map('a', 1) as pairs, named_struct('b', tinyint(1)) as inner, "
        "interval 3 days as span, binary('x') as raw from range(4)"
    )
    frame.write.parquet(path := str(bench.path()))
    before = spark.read.parquet(path).drop("price")
    for options in {}, {"spark_session": spark}:
        copied = bench.run(ftops.Resample(label_column="price"), path, **options)
        after = spark.read.parquet(
            bench.run(scaler(columns="price"), copied["data"], **options)["data"]
        )
        assert after.drop("price").schema == before.schema
        assert not after.drop("price", "pairs").exceptAll(before.drop("pairs")).count()


def test_awkward_inputs(bench, spark):
    root = bench.path()
    for day in range(3):
        (root / f"dt={day}").mkdir(parents=True)
        rows = "".join(f'{n}::"two\nlines"::{n % 7}\n' for n in range(300))
        (root / f"dt={day}" / "0.csv").write_text(f"Title\n\nid::note::x\n{rows}::::\n")
    pq.write_table(pa.table({"x": np.arange(20_000.0)}), large := bench.path())
    for path, options in (root, {"sep": "::"}), (large, {}):
        local = bench.run(scaler(columns="x"), path, **options)
        on_spark = bench.run(scaler(columns="x"), path, spark_session=spark, **options)
        assert (content(on_spark), manifest(on_spark)["rows"]) == (
            content(local),
            manifest(local)["rows"],
        )


def test_parts_that_swell(bench, spark):
    cell = "|".join(map(str, range(1, 101)))
    path, job = bench.file(f"1,{cell},{cell}\n" * 410), dummy([], ["f1_f2"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parts, "PART_BYTES", 1 << 25)
        local, on_spark = bench.run(job, path), bench.run(job, path, spark_session=spark)
    assert (content(on_spark), len(os.listdir(local["data"]))) == (content(local), 5)


def test_steps_after_a_vocabulary_too_large_for_the_driver(bench, spark):
    first = bench.run(ftops.Categorify(columns="1,4", multi_value="4"), mixed_rows(40, seed=1))
    config = dummy_config(["f1", "f3"], ["f1_f3"])
    config["feature_cross"]["id_features"][0]["count_threshold"] = 2
    steps = [
        ftops.Categorify(
            columns="1,4", multi_value="4", max_features=60, feature_index=first["featureIndexs"]
        ),
        ftops.Derive(config={"2": "c1 * 2"}),
        ftops.Drop(columns="5"),
        ftops.Dummy(config=config, numeric="2", other=True),
    ]
    path, job = bench.file(mixed_rows()), ftops.Pipeline(config={"steps": steps})
    large = bench.run(job, path, spark_session=spark, spark_conf={DRIVER_KEYS_SETTING: 10})
    assert {"number", "look up"} <= manifest(large)["seconds"].keys()
    assert content(large) == content(bench.run(job, path))


def test_a_catalog_table_and_a_data_frame(bench, spark):
    check_spark_tables(bench, spark)


@pytest.mark.parametrize("kind", [Delta, Iceberg])
def test_a_lake_table_beside_json_lines_and_orc(bench, spark, kind):
    rows = pa.table({"dt": [1, 2] * 50, "x": list(range(100))})
    (lake := kind(bench.path(), bench.folder)).create(rows, ["dt"])
    orc.write_table(rows, stripes := bench.path())
    if kind is Iceberg:  # With a name mapping, the library must read each file.
        pq.write_table(rows.filter(pa.array([True, False] * 50)), added := bench.path())
        lake.table.add_files([str(added)])
    given = [lake.path, stripes, bench.file('{"x": 0.5}\n')]
    runs = [
        ftops.run(scaler("robust", "x"), given, bench.path(), **options)
        for options in ({}, {"spark_session": spark})
    ]
    assert content(runs[0]) == content(runs[1])


@pytest.mark.parametrize("partitions", [5, 24])
def test_what_reaches_the_driver_does_not_grow_with_the_partitions(
    bench, spark, monkeypatch, partitions
):
    monkeypatch.setattr(engine, "DRIVER_BYTES", 100_000)
    monkeypatch.setattr(engine, "MERGED_AT_ONCE", 4)
    path, run, received = (
        bench.file(np.random.default_rng(0).random((70, 100))),
        SparkEngine.run,
        [],
    )

    def recorded(*arguments):
        received.extend(rows := run(*arguments))
        return rows

    monkeypatch.setattr(SparkEngine, "run", recorded)
    job = ftops.PCA(k=2)
    result = bench.run(job, path, spark_session=spark, parallelism=partitions)
    assert content(result) == content(bench.run(job, path))
    matrices = [row for row in received if len(row[2]) > 8 * 100 * 100]
    assert len(matrices) <= 2, "the covariance, and the surveys of the last pass"
