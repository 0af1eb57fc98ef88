"""What release 0.1.0 wrote must open in every later one. Never rewrite the files in format_1."""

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
MODELS = sorted(KEPT.glob("models/*"))


def words(content):
    """Another processor or NumPy may round the last digits differently."""
    split = re.split(r"[,:\s]", content)
    return [float(word) if re.fullmatch(r"-?\d+\.\d[\de-]*", word) else word for word in split]


@pytest.mark.parametrize("folder", MODELS, ids=lambda folder: folder.name)
def test_a_model_gives_what_it_gave(bench, folder):
    rows = KEPT / ("rows.libsvm" if "libsvm" in folder.name else "rows.csv")
    applied = bench.apply({"model": folder}, rows)
    expected = (KEPT / "expected" / f"{folder.name}.txt").read_text()
    assert words(text(applied)) == pytest.approx(words(expected), abs=1e-9)
    assert not applied["maxPsi"] > 0.01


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
