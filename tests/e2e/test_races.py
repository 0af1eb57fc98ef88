"""Many writers on one index store, and writers that die."""

import itertools
import multiprocessing
import random
import time

import pytest

import ftops
from ftops.artifacts.index_store import IndexStore
from ftops.artifacts.listing import walk
from ftops.artifacts.manifest import read_manifest
from ftops.artifacts.output import published
from ftops.artifacts.paths import Storage, children
from tests.support import dummy

pytestmark = pytest.mark.e2e

PROCESSES = multiprocessing.get_context("forkserver")
# So that a writer's life is spent on writing, and not on imports.
JOBS = "ftops.jobs.execute", "ftops.transforms.dummy", "ftops.transforms.categorify"
LIBRARIES = "polars", "numpy", "pyarrow.compute", "pyarrow.parquet", "jinja2", "s3fs", "pytest"
PROCESSES.set_forkserver_preload(["ftops.api", *JOBS, *LIBRARIES])


@pytest.fixture(params=["disk", "s3"])
def root(request, tmp_path):
    if request.param == "disk":
        return Storage().path(tmp_path / "root")
    s3 = request.getfixturevalue("s3")
    s3.lose_replies = 0.3
    return s3.bucket / "root"


@pytest.fixture(params=["dummy", "categorify"])
def kind(request):
    return request.param


def encode(kind, root, output, label):
    """Encode values of this label's own, and some that others have too."""
    values = [f"{label}x{n}" for n in range(20)] + [f"shared{sum(label.encode()) % 5}", "always"]
    source = root / "in" / label
    if not root.protocol:
        source.parent.mkdir(parents=True, exist_ok=True)
    source.write_text("".join(f"{value},{value},{value[::-1]}\n" for value in values))
    shared = {"index_store": str(root / "store"), "mode": "extend"}
    job = dummy(**shared) if kind == "dummy" else ftops.Categorify(columns="1-2", **shared)
    options = {"header": False, "storage_options": dict(root.storage_options)}
    ftops.run(job, source, root / "out" / output, **options)


def check_output(path, names):
    """Each row's target is its value, so the index must turn the row back into that."""
    folder = published(path)
    manifest = read_manifest(folder)
    assert {
        name: file.size for name, file in walk(folder).items() if name != "manifest.json"
    } == manifest.files
    part = "instances/part-00000.txt" if manifest.job == "dummy" else "data/part-00000.csv"
    rows = [line.split(",") for line in (folder / part).read_text().split()]
    if manifest.job == "dummy":
        assert [names[int(number)] for _, number in rows] == [f"f1_{value}" for value, _ in rows]
    else:
        first, second = ([n[3:] for n in names if n.startswith(own)] for own in ("c1_", "c2_"))
        assert all(first[int(a) - 2] == value == second[int(b) - 2][::-1] for value, a, b in rows)
    assert len(rows) == 22


def checked_names(root):
    store = IndexStore(root / "store")
    assert store.numbers() == list(range(1, len(store.numbers()) + 1))
    names = store.names(store.newest()).read().to_list()
    assert len(set(names)) == len(names)
    return names


def race(kind, root, writer, barrier):
    for turn in range(4):
        barrier.wait(120)
        encode(kind, root, f"{writer}-{turn}", f"w{writer}t{turn}")


def test_eight_racing_processes_share_one_index(kind, root, request):
    barrier = PROCESSES.Barrier(8)
    writers = [PROCESSES.Process(target=race, args=(kind, root, n, barrier)) for n in range(8)]
    for step in "start", "join":
        for writer in writers:
            getattr(writer, step)()
    assert [writer.exitcode for writer in writers] == [0] * 8
    names, store = checked_names(root), IndexStore(root / "store")
    for writer, turn in itertools.product(range(8), range(4)):
        check_output(root / "out" / f"{writer}-{turn}", names)
    for version in map(store.version, store.numbers()):
        assert store.names(version).read().to_list() == names[: version.size]
    assert len(store.numbers()) == 32
    if root.protocol:
        assert request.getfixturevalue("s3").lost


def write_until_killed(kind, root, life, started):
    started.set()
    for turn in itertools.count():
        encode(kind, root, "daily", f"l{life}t{turn}")


def seconds_of_a_first_run(kind, root):
    writer = PROCESSES.Process(target=encode, args=(kind, root, "daily", "first"))
    writer.start()
    began = time.monotonic()
    writer.join()
    return time.monotonic() - began


def test_a_writer_killed_at_random_moments_tears_nothing(kind, root, request):
    lives = (40 if root.protocol else 200) // (1 if kind == "dummy" else 2)
    if root.protocol:
        request.getfixturevalue("s3").lose_replies = 0
    longest = 1.5 * seconds_of_a_first_run(kind, root)
    moments, earlier = random.Random(0), checked_names(root)
    for life in range(lives):
        started = PROCESSES.Event()
        writer = PROCESSES.Process(target=write_until_killed, args=(kind, root, life, started))
        writer.start()
        assert started.wait(60)
        time.sleep(moments.uniform(0, longest))
        writer.kill()
        writer.join()
        assert writer.exitcode == -9
        time.sleep(0.1 if root.protocol else 0)  # The server finishes the request that it has.
        names = checked_names(root)
        assert names[: len(earlier)] == earlier
        # Kills fall all over a run, however busy the machine gets, if half of the writers commit.
        longest *= 0.8 if len(names) > len(earlier) else 1.25
        assert longest < 60, "writers no longer get as far as a commit"
        check_output(root / "out" / "daily", earlier := names)
    encode(kind, root, "daily", "last")
    check_output(root / "out" / "daily", checked_names(root))
    assert len(IndexStore(root / "store").numbers()) > lives // 4
    assert children(root / "out") == ["daily"]
    assert not root.protocol or len(children(root / "out" / "daily")) == 2
