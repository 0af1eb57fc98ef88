import gzip
import json

import pytest

import ftops
from ftops.artifacts.output import staged
from tests.servers import S3_SECRET
from tests.support import dummy, dummy_config, mixed_rows, scaler, text


def run(s3, job, source, target, **options):
    return ftops.run(
        job, s3.bucket / source, s3.bucket / target, storage_options=s3.options, **options
    )


def read(s3, folder):
    return b"".join(map(s3.bucket.fs.cat_file, sorted(s3.bucket.fs.find(folder)))).decode()


def attempts(s3, target):
    return {path.name for path in (s3.bucket / target).iterdir()} - {"_commits"}


def test_every_path_can_be_on_s3(bench, s3, small_parts):
    path = bench.file(mixed_rows(100))
    (s3.bucket / "in/a.csv.gz").write_bytes(gzip.compress(path.read_bytes()))
    (s3.bucket / "dummy.json").write_text(json.dumps(dummy_config(["f3"])))
    split = run(s3, ftops.Split(), "in/*.gz", "split", output_format="parquet")
    job = ftops.Dummy(config=str(s3.bucket / "dummy.json"), index_store=str(s3.bucket / "store"))
    fit = run(s3, job, "split/train", "fit")
    applied = ftops.apply(
        s3.bucket / "fit/model", split["test"], s3.bucket / "test", storage_options=s3.options
    )
    frozen = run(
        s3,
        dummy(["f3"], feature_index=str(s3.bucket / "fit/featureIndexs"), mode="frozen"),
        "split/test",
        "frozen",
    )

    local = bench.run(ftops.Split(), path)
    expected = text(bench.apply(bench.run(dummy(["f3"]), local["train"]), local["test"]))
    assert read(s3, applied["data"]) == read(s3, frozen["data"]) == expected
    assert ftops.read_instances(fit["data"], storage_options=s3.options)[0].shape == (
        70,
        fit["numFeatures"],
    )
    with pytest.raises(ftops.LeakageError):
        run(s3, scaler(), "split/test", "leak")
    files = s3.bucket.fs.find(str(s3.bucket))
    assert not any(S3_SECRET.encode() in s3.bucket.fs.cat_file(name) for name in files)


def test_attempts_never_mix(s3, small_parts):
    (s3.bucket / "long").write_text("1,1\n2,2\n" * 900)
    (s3.bucket / "short").write_text("7,1\n")
    first = run(s3, scaler(), "long", "out")
    before, s3.refuse = read(s3, first["data"]), "part-00002"
    with pytest.raises(PermissionError):
        run(s3, scaler("minmax"), "long", "out")
    assert (read(s3, first["data"]), len(attempts(s3, "out"))) == (before, 1)

    (s3.bucket / "out/run-2-0123456789ab/data/part-00009.csv").write_text("left by a killed run")
    s3.refuse = None
    assert run(s3, scaler(), "out/data", "reader")["rows"] == 1800
    assert read(s3, run(s3, scaler(), "short", "out")["data"]) == "7,0.0\n"
    assert len(attempts(s3, "out")) == 1


def test_of_two_runs_one_commits_even_when_replies_are_lost(s3):
    with staged(s3.bucket / "out") as first, staged(s3.bucket / "out") as second:
        first.files.write("file", b"first")
        second.files.write("file", b"second")
        s3.lose_replies = 0.7
        second.publish()
        with pytest.raises(OSError, match="Another run published"):
            first.publish()
    assert attempts(s3, "out") == {second.final.name}


def test_a_prefix_that_holds_anything_else_is_refused(s3):
    (s3.bucket / "in").write_text("1,2\n")
    (s3.bucket / "out/notes.txt").write_text("mine")
    with pytest.raises(ftops.InputError, match="ftops did not write"):
        run(s3, scaler(), "in", "out")
