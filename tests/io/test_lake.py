"""A table gives exactly the rows that its own library reads."""

import json
import shutil
import struct
import sys
import zlib
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.transforms import BucketTransform, DayTransform, MonthTransform
from pyiceberg.typedef import Record
from pyiceberg.types import LongType
from pyroaring import BitMap64

import ftops
from ftops.io import spool
from ftops.io.lake import delta, iceberg
from ftops.operators import DropOperator
from tests.io.lakes import Delta, Iceberg
from tests.operators.support import perform
from tests.support import attention, content, copy_of, manifest, scaler

MAPPED = partial(Delta, settings={"delta.columnMapping.mode": "name"})


def clicks(start, stop, **more):
    numbers = range(start, stop)
    return pa.table(
        {
            "id": pa.array(numbers),
            "dt": [date(2027, 1, 1 + n % 5) for n in numbers],
            "city": [["Oslo", "a b/%'=", None][n % 3] for n in numbers],
            "price": pa.array([Decimal(n) / 4 for n in numbers], pa.decimal128(9, 2)),
            "at": [datetime(2027, 1, 1, tzinfo=UTC) + timedelta(hours=7 * n) for n in numbers],
            "tags": [["a", "b"][: n % 3] for n in numbers],
            **{name: [value] * len(numbers) for name, value in more.items()},
        }
    )


def same(found, expected):
    assert found.column_names == expected.column_names
    by_id = partial(sorted, key=lambda row: row["id"])
    assert by_id(found.to_pylist()) == by_id(expected.to_pylist())


@pytest.fixture(params=[Delta, MAPPED, Iceberg], ids=["delta", "delta-mapped", "iceberg"])
def kind(request):
    return request.param


@pytest.fixture
def lake(kind, bench):
    return kind(bench.path(), bench.folder)


@pytest.fixture
def ice(bench):
    return Iceberg(bench.path(), bench.folder)


@pytest.mark.parametrize("on_s3", [False, True], ids=["disk", "s3"])
def test_every_version_of_a_table_with_a_history(bench, kind, on_s3, s3):
    lake = kind(s3.bucket / "lake" if on_s3 else bench.path(), bench.folder, on_s3 and s3)
    changes = [
        lambda: lake.create(clicks(0, 12), ["city"]),
        lambda: lake.append(clicks(12, 20)),
        lambda: lake.delete("id < 4"),
        lambda: lake.update("id >= 18", clicks(18, 23)),
        lambda: lake.add_column("new") or lake.append(clicks(30, 33, new=7)),
    ]
    for version in [change() or lake.version for change in changes]:
        rows, result = copy_of(bench, f"{lake.path}@{version}", storage_options=s3.options)
        same(rows, lake.read(version))
    rows, result = copy_of(bench, lake.path, storage_options=s3.options, output_format=None)
    same(rows, lake.read())
    assert result["snapshots"] == [f"{lake.path}@{lake.version}"]
    assert manifest(result)["sources"][0].items() >= {("table", lake.path), ("version", version)}


def test_partitions_of_a_table(bench, lake):
    lake.create(clicks(0, 30), ["dt", "city"])
    lake.delete("dt = '2027-01-03'")
    rows, result = copy_of(bench, lake.path, partitions="dt=2027-01-02..2027-01-04")
    assert sorted(rows["id"].to_pylist()) == [n for n in range(30) if n % 5 in (1, 3)]
    assert attention(result)[0].endswith(": 2027-01-03.")
    rows, _ = copy_of(bench, lake.path, partitions="CITY=a b%2F%25'=/dt=2027-01-02")
    assert sorted(rows["id"].to_pylist()) == [1, 16]
    for choice, message in [
        ("dt=2027-01-01..2027-01-03", "no partition dt=2027-01-03"),
        ("dt=2028-01-01", "no partition dt=2028-01-01"),
        ("price=1", 'not partitioned by "price"'),
    ]:
        with pytest.raises(ftops.InputError, match=message):
            copy_of(bench, lake.path, partitions=choice)


def test_a_day_of_a_table_that_is_partitioned_by_a_time(bench, lake):
    lake.create(clicks(0, 9), ["at"])
    assert sorted(copy_of(bench, lake.path, partitions="at=2027-01-02")[0]["id"].to_pylist()) == [
        4,
        5,
        6,
    ]


def test_a_commit_during_the_job_changes_nothing(bench, lake, monkeypatch):
    lake.create(clicks(0, 12), ["city"])
    job, before = scaler("robust", "price"), lake.version
    expected = content(bench.run(job, lake.path))
    for table in delta.Table, iceberg.Table:

        def fetch(*arguments, fetch=table.fetch):
            lake.update("id >= 5", clicks(100, 120))
            return fetch(*arguments)

        monkeypatch.setattr(table, "fetch", fetch)
    assert content(bench.run(job, lake.path)) == expected
    assert lake.version != before


@pytest.mark.parametrize("kind", [Delta, Iceberg])
def test_plain_files_are_read_in_place(bench, lake, monkeypatch):
    lake.create(clicks(0, 12), ["dt"])
    lake.add_column("new")
    monkeypatch.delattr(spool, "_gathered")
    same(copy_of(bench, lake.path)[0], lake.read())


def test_what_is_refused(bench, lake, monkeypatch):
    lake.create(clicks(0, 6), ["dt"])
    inside = next(Path(lake.path).rglob("*.parquet")).parent
    for path, message in [
        (f"{lake.path}@99", "99"),
        (inside, "files are not its rows"),
        (f"{lake.path}/**/*.parquet", "files are not its rows"),
    ]:
        with pytest.raises(ftops.InputError, match=message):
            copy_of(bench, path)
    with pytest.raises(ftops.InputError, match="overlaps"):
        ftops.run(ftops.Split(), lake.path, f"{lake.path}/out")
    lake.delete("id >= 0")
    with pytest.raises(ftops.InputError, match="has no rows"):
        copy_of(bench, lake.path)
    for name in "deltalake", "pyiceberg":
        monkeypatch.setitem(sys.modules, name, None)
    for module in delta, iceberg:
        monkeypatch.delitem(sys.modules, module.__name__)
    with pytest.raises(ftops.InputError, match=r"its extra `(delta|iceberg)`"):
        copy_of(bench, lake.path)


def test_suggest_and_a_list_and_lineage_take_a_table(bench, lake):
    lake.create(clicks(0, 40), ["dt"])
    assert ftops.suggest(lake.path, label_column="price")["steps"]
    pq.write_table(clicks(40, 45), more := bench.path())
    same(copy_of(bench, [lake.path, more])[0], clicks(0, 45))
    task = DropOperator(task_id="t", input_path=lake.path, output_path=bench.path(), columns="id")
    perform(task)
    [read] = task.get_openlineage_facets_on_complete(None).inputs
    assert (read.name, read.facets["version"].datasetVersion) == (lake.path, str(lake.version))


def commit(lake, *actions):
    """What other writers of Delta Lake do, and deltalake does not."""
    log = Path(lake.path, "_delta_log", f"{lake.version + 1:020}.json")
    log.write_text("\n".join(map(json.dumps, actions)))


def first_action(lake, name):
    log = Path(lake.path, "_delta_log", f"{0:020}.json").read_text()
    return next(own[name] for own in map(json.loads, log.splitlines()) if name in own)


def test_a_deletion_vector(bench):
    lake = Delta(bench.path(), None, settings={"delta.enableDeletionVectors": "true"})
    lake.create(clicks(0, 10))
    same(copy_of(bench, lake.path)[0], clicks(0, 10))
    bits = struct.pack("<I", 1681511377) + BitMap64([1, 7]).serialize()
    file = bench.file(
        b"\1" + struct.pack(">I", len(bits)) + bits + struct.pack(">I", zlib.crc32(bits))
    )
    vector = {"storageType": "p", "pathOrInlineDv": file.as_uri(), "offset": 1}
    add = first_action(lake, "add")
    deleted = add | {"deletionVector": vector | {"sizeInBytes": len(bits), "cardinality": 2}}
    commit(lake, {"remove": {"path": add["path"], "dataChange": True}}, {"add": deleted})
    assert copy_of(bench, lake.path)[0]["id"].to_pylist() == [0, 2, 3, 4, 5, 6, 8, 9]


def test_a_renamed_delta_column(bench):
    (lake := MAPPED(bench.path(), None)).create(clicks(0, 10))
    metadata = first_action(lake, "metaData")
    metadata["schemaString"] = metadata["schemaString"].replace('"price"', '"cost"')
    commit(lake, {"metaData": metadata})
    same(copy_of(bench, lake.path)[0], clicks(0, 10).rename_columns({"price": "cost"}))


def test_a_delta_feature_that_the_library_lacks(bench):
    (lake := Delta(bench.path(), None)).create(clicks(0, 10))
    features = {"readerFeatures": ["fromTheFuture"], "writerFeatures": ["fromTheFuture"]}
    commit(lake, {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}})
    with pytest.raises(ftops.InputError, match="fromTheFuture"):
        copy_of(bench, lake.path)


def test_a_streamed_table_has_one_order(bench):
    (lake := MAPPED(bench.path(), None)).create(clicks(0, 400), ["dt", "city"])
    assert len({tuple(copy_of(bench, lake.path)[0]["id"].to_pylist()) for _ in range(5)}) == 1


def test_iceberg_columns_go_by_their_ids(bench, ice):
    ice.create(clicks(0, 6, small=pa.scalar(1, pa.int32()), point={"x": 1}))
    first = ice.version
    ice.table.update_schema().rename_column("price", "cost").delete_column("city").commit()
    ice.table.update_schema().rename_column("at", "price").add_column("city", LongType()).commit()
    ice.table.update_schema().update_column("small", LongType()).move_first("tags").commit()
    same(copy_of(bench, ice.path)[0], ice.read())
    ice.table.update_schema().rename_column("point.x", "y").commit()
    same(copy_of(bench, ice.table.metadata_location)[0], ice.read())
    same(copy_of(bench, f"{ice.path}@{first}")[0], ice.read(first))


def add_deletes(ice, path, kind):
    file = DataFile.from_args(
        content=kind,
        file_path=str(path),
        file_format=FileFormat.PARQUET,
        partition=Record(),
        record_count=2,
        file_size_in_bytes=path.stat().st_size,
    )
    file.spec_id = ice.table.spec().spec_id
    with ice.table.transaction() as change, change.update_snapshot().fast_append() as append:
        append.append_data_file(file)


def test_iceberg_delete_files(bench, ice):
    ice.create(clicks(0, 5))
    [task] = ice.table.scan().plan_files()
    ice.append(clicks(5, 7))
    pq.write_table(
        pa.table({"file_path": [task.file.file_path] * 2, "pos": [0, 3]}), path := bench.path()
    )
    add_deletes(ice, path, DataFileContent.POSITION_DELETES)
    assert copy_of(bench, ice.path)[0]["id"].to_pylist() == [1, 2, 4, 5, 6]
    add_deletes(ice, path, DataFileContent.EQUALITY_DELETES)
    with pytest.raises(ftops.InputError, match="equality deletes"):
        copy_of(bench, ice.path)


@pytest.mark.parametrize("transform", [DayTransform(), MonthTransform(), BucketTransform(2), None])
def test_hidden_and_changed_iceberg_partitions(bench, ice, transform):
    ice.create(clicks(0, 6), [("at", transform, "old")] if transform else [])
    with ice.table.update_spec() as spec:
        spec.remove_field("old") if transform else None
    ice.table.update_spec().add_field("at", DayTransform(), "at_day").commit()
    ice.append(clicks(6, 14))
    for key in "at", "at_day":
        rows, _ = copy_of(bench, ice.path, partitions=f"{key}=2027-01-02..2027-01-03")
        assert sorted(rows["id"].to_pylist()) == [4, 5, 6, 7, 8, 9, 10]


def test_iceberg_files_that_were_added_as_they_are(bench, ice):
    ice.create(clicks(0, 3))
    pq.write_table(clicks(3, 6), path := bench.path())
    ice.table.add_files([str(path)])
    ice.table.update_schema().rename_column("price", "cost").commit()
    same(copy_of(bench, ice.path)[0], ice.read())


def test_an_iceberg_folder_whose_current_metadata_is_in_doubt(bench, ice):
    ice.create(clicks(0, 3))
    newest = Path(ice.table.metadata_location)
    shutil.copy(newest, newest.with_name(f"{newest.name[:6]}abc.metadata.json"))
    with pytest.raises(ftops.InputError, match="only its catalog can tell"):
        copy_of(bench, ice.path)
    assert len(copy_of(bench, newest)[0]) == 3


def test_numbers_as_partitions_and_a_version_whose_files_are_gone(bench):
    (lake := Delta(bench.path(), None)).create(clicks(4, 10), ["price"])
    assert len(copy_of(bench, lake.path, partitions="price=1..2")[0]) == 5
    assert len(copy_of(bench, lake.path, partitions="price=1.5")[0]) == 1
    lake.delete("id < 6")
    lake.table.vacuum(0, dry_run=False, enforce_retention_duration=False)
    with pytest.raises(ftops.InputError, match="vacuumed"):
        copy_of(bench, f"{lake.path}@0")
