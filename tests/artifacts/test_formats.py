"""What a release wrote must open in every later one. Never rewrite the files in format_*."""

import re
import shutil
from pathlib import Path

import pytest

import ftops
from ftops.artifacts import model_file
from ftops.artifacts.index_store import IndexStore
from ftops.artifacts.paths import Storage
from tests.support import decoded, dummy, index, scaler, text

KEPT = Path(__file__).parent / "format_1"
MODELS = sorted(KEPT.parent.glob("format_*/models/*"))


def words(content):
    """Another processor or NumPy may round the last digits differently."""
    split = re.split(r"[,:\s]", content)
    return [float(word) if re.fullmatch(r"-?\d+\.\d[\de-]*", word) else word for word in split]


def numbers(content):
    return [
        float(w) if isinstance(w, str) and w.isdigit() and len(w) < 9 else w for w in words(content)
    ]


@pytest.mark.parametrize("folder", MODELS, ids=lambda folder: f"{folder.parts[-3]}-{folder.name}")
def test_a_model_gives_what_it_gave(bench, folder):
    rows = KEPT / ("rows.libsvm" if "libsvm" in folder.name else "rows.csv")
    applied = bench.apply({"model": folder}, rows)
    expected = (folder.parents[1] / "expected" / f"{folder.name}.txt").read_text()
    assert words(text(applied)) == pytest.approx(words(expected), abs=1e-9)
    assert 0 <= applied["maxPsi"] <= 0.01


@pytest.mark.parametrize("folder", MODELS, ids=lambda folder: f"{folder.parts[-3]}-{folder.name}")
def test_a_model_serves_what_it_gave_and_can_be_saved_again(bench, folder):
    rows, sep = ("rows.libsvm", " ") if "libsvm" in folder.name else ("rows.csv", ",")
    expected = (folder.parents[1] / "expected" / f"{folder.name}.txt").read_text()
    ftops.load(folder).save(copy := bench.path())
    model = ftops.load(copy)
    served = (
        model.transform_row(line.split(sep)) for line in (KEPT / rows).read_text().splitlines()
    )
    found = "".join(sep.join("" if c is None else str(c) for c in row) + "\n" for row in served)
    assert numbers(found) == pytest.approx(numbers(expected), abs=1e-9)


def test_the_models_hold_every_saved_class():
    saved = "".join((folder / "model.json").read_text() for folder in MODELS)
    ftops.load(MODELS[0])
    assert set(re.findall(r'"type": "(.*)"', saved)) >= {*model_file._classes, "series", "names"}


def test_a_manifest_still_describes_and_guards_its_data(bench):
    assert bench.run(scaler(), KEPT / "split" / "train")["rows"] == 28
    with pytest.raises(ftops.LeakageError):
        bench.run(scaler(), KEPT / "split" / "test")


def test_every_version_of_a_store_opens():
    store = IndexStore(Storage().path(KEPT / "store"))
    assert store.numbers() == list(range(1, 19))
    for number in store.numbers():
        names = store.names(store.version(number)).read().to_list()
        assert names == [f"f1_day{day}" for day in range(1, number + 1)]


def test_a_store_grows_on(bench):
    store = shutil.copytree(KEPT / "store", bench.path())
    result = bench.run(dummy(index_store=store, mode="extend"), "1,a\n0,day7\n")
    assert decoded(result) == [("1", {"f1_a"}), ("0", {"f1_day7"})]
    assert (index(result)["f1_day7"], index(result)["f1_a"], result["indexVersion"]) == (6, 18, 19)


def test_a_store_keeps_its_fit_its_counts_and_its_last_uses(bench):
    store = shutil.copytree(KEPT.with_name("format_2") / "store", bench.path())
    encode = {"target": "y", "columns": "price,city", "count_threshold": 2, "count_days": 7}
    steps = [
        {"discrete": {"columns": "price", "bins": 2}},
        {"dummy": {**encode, "index_store": store}},
    ]
    job = ftops.Pipeline(config={"steps": steps}, as_of="2027-01-06")
    result = bench.run(job, "y,price,city\n0,3,Rome\n1,4,Rome2\n1,5,Bern\n")
    assert text(result) == "0,3,5\n1,3\n1,3,4\n"
    assert ftops.run(ftops.CompactIndex(unused_days=3), store, bench.path())["dropped"] == 1


def test_a_model_is_still_found_by_its_saved_hashes():
    model = ftops.load(KEPT.with_name("format_2") / "chunked-model")
    rows = [1, 1, "Oslo"], [1, 9, 7], [1, 9, "Bern"], [1, 1, "Rome"]
    found = [sorted(map(int, model.transform_row(row)[1:])) for row in rows]
    assert found == [[1, 2], [0, 3], [3, 4], [2]]
