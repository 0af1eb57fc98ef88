"""Several paths as one input."""

import json

import polars as pl
import pytest
from click.testing import CliRunner

import ftops
from ftops.cli import main as cli
from ftops.operators import ScalerOperator
from tests.operators.support import perform
from tests.support import cells, copy_of, lines, scaler

FIRST = pl.DataFrame({"y": [0, 1], "x": [1, 2], "city": ["a", "b,c"]})
SECOND = pl.DataFrame({"extra": ["u", "v"], "X": [3.5, 4.0], "y": [1, 0]})
SCALE = scaler("minmax", "x")


@pytest.fixture(params=["csv", "parquet", "ndjson"])
def paths(request, bench):
    paths = [bench.path(), bench.path()]
    for frame, path in zip((FIRST, SECOND), paths, strict=True):
        getattr(frame, f"write_{request.param}")(path)
    return paths


def test_columns_match_by_name_and_a_lacking_one_is_missing(bench, paths):
    assert copy_of(bench, paths)[0].to_pydict() == {
        "y": [0, 1, 1, 0],
        "x": [1, 2, 3.5, 4],
        "city": ["a", "b,c", None, None],
        "extra": [None, None, "u", "v"],
    }
    scaled = cells(ftops.run(SCALE, paths, bench.path(), output_format="dense"))
    assert [float(row[1]) for row in scaled if row[0] != "y"] == pytest.approx([0, 1 / 3, 5 / 6, 1])


@pytest.mark.parametrize(
    "job",
    [
        ftops.Categorify(columns="city"),
        ftops.Impute(columns="city", value="z"),
        ftops.Derive(config={"n": "upper(city)"}),
        ftops.Dummy(target="city", columns="x"),
        ftops.TargetEncode(columns="x", label_column="city", positive_label="a"),
        ftops.Select(columns="x,y", label_column="city", positive_label="a", k=1),
        ftops.Split(stratify="city"),
        ftops.Pipeline(config={"steps": [SCALE, ftops.CountEncode(columns="city")]}),
    ],
    ids=lambda job: job.command(),
)
def test_a_lacking_column_that_is_read_is_an_error(bench, paths, job):
    with pytest.raises(ftops.InputError, match=f'{paths[1]} lacks the column "city"'):
        ftops.run(job, paths, bench.path())


def test_nor_may_a_model_read_it_but_it_can_be_dropped(bench, paths):
    fit = bench.run(ftops.Categorify(columns="city"), paths[0])
    with pytest.raises(ftops.InputError, match='lacks the column "city"'):
        ftops.apply(fit["model"], paths, bench.path())
    assert ftops.run(ftops.Drop(columns="city"), paths, bench.path())["rows"] == 4


def test_each_path_has_its_own_dialect_and_its_own_line_numbers(bench):
    paths = [bench.file("id;x\na;1\nb;3\n"), bench.file("Title\n\nx\tid\n5\tc;d\nwrong\te\n")]
    result = ftops.run(SCALE, paths, bench.path(), on_bad_rows="set-aside")
    assert [own for own in lines(result) if own != "id;x"] == ["a;0.0", "b;0.5", '"c;d";1.0']
    assert cells(result["rejected"])[-1][:2] == [str(paths[1]), "5"]
    split = ftops.run(ftops.Split(test_size=0.5), paths, bench.path(), header=True)
    rows = {*lines(split["train"]), *lines(split["test"])}
    assert rows == {"id;x", "a;1", "b;3", '"c;d";5', "e;wrong"}


def test_a_decimal_mark_that_one_path_shows_holds_for_all(bench):
    whole, commas, points = (bench.file(f"id;x\na;{x}\n") for x in ("1", "2,5", "2.5"))
    assert lines(ftops.run(SCALE, [whole, commas], bench.path()))[1::2] == ["a;0,0", "a;1,0"]
    with pytest.raises(ftops.InputError, match="differ in their decimal mark"):
        ftops.run(SCALE, [commas, points], bench.path())


def test_sparse_paths(bench):
    paths = [bench.file("1 1:2\n0 1:4\n"), bench.file("1 1:6 3:1\n")]
    assert lines(ftops.run(scaler("minmax"), paths, bench.path()))[-1] == "1 1:1.0 3:1"


def test_what_cannot_be_one_input(bench, paths):
    bare = bench.file("1,2,3\n4,5,6\n")
    for given, message in [
        ([paths[0], bare], "must be of one kind"),
        ([bare, bench.file("1,2\n4,5\n")], "text with 2 columns and no header"),
        ([paths[0], paths[0]], "twice"),
        ([paths[0], bench.path()], "does not exist"),
        ([], "a list of paths"),
        ([paths[0], None], "a list of paths"),
    ]:
        with pytest.raises(ftops.InputError, match=message):
            ftops.run(SCALE, given, bench.path())


def test_the_guards_see_every_path(bench):
    rows = "y,x\n" + "".join(f"1,{n}\n" for n in range(20))
    split = bench.run(ftops.Split(), rows)
    with pytest.raises(ftops.LeakageError):
        ftops.run(SCALE, [split["train"], split["test"]], bench.path())
    binned = [bench.run(ftops.Discrete(columns="x", bins=n), rows)["data"] for n in (2, 3)]
    with pytest.raises(ftops.InputError, match="different fits of Discrete"):
        ftops.run(ftops.Categorify(columns="x", index_store=bench.path()), binned, bench.path())
    with pytest.raises(ftops.InputError, match="overlaps"):
        ftops.run(SCALE, binned, binned[1].removesuffix("/data"))


def test_the_command_and_an_operator_take_several(bench, paths):
    given = list(map(str, paths))
    ran = CliRunner().invoke(cli, ["scaler", *given, str(bench.path()), "--columns", "x"])
    model = json.loads(ran.stdout)["model"]
    ran = CliRunner().invoke(cli, ["apply", model, *given, str(bench.path())])
    assert json.loads(ran.stdout)["rows"] == 4
    for input_path in paths, "{{ given }}":
        task = ScalerOperator(
            task_id="t", input_path=input_path, output_path=bench.path(), columns="x"
        )
        assert perform(task, given=given)["rows"] == 4


def test_a_float32_beside_a_float64_is_the_decimal_that_it_prints_as(bench):
    paths = [bench.path(), bench.path()]
    for path, dtype in zip(paths, (pl.Float32, pl.Float64), strict=True):
        pl.DataFrame({"x": pl.Series([0.1], dtype=dtype)}).write_parquet(path)
    assert copy_of(bench, paths)[0]["x"].to_pylist() == [0.1, 0.1]


def test_a_partition_key_that_only_some_files_hold_is_refused(bench):
    folder = bench.path()
    for day, columns in (1, {"x": [1], "dt": [1]}), (2, {"x": [2]}):
        pl.DataFrame(columns).write_parquet(folder / f"dt={day}/0.parquet", mkdir=True)
    with pytest.raises(ftops.InputError, match=r'dt=2/0.parquet lacks the column "dt"'):
        bench.run(ftops.Scaler(columns="x"), folder)
