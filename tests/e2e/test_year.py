"""A year of daily runs, with retries, cleared days, backfills and kills, beside a plain model."""

import random
from collections import Counter
from datetime import date, timedelta

import polars as pl
import pytest

import ftops
from ftops.artifacts import index_store, last_uses, names, run_counts
from ftops.artifacts.listing import walk
from ftops.artifacts.paths import Storage

pytestmark = pytest.mark.e2e

THRESHOLD, WINDOW, UNUSED = 5, 7, 30


class Killed(BaseException):
    pass


class PlainIndex:
    def __init__(self):
        self.names, self.counts, self.last_use = [], {}, {}

    def grown(self, day, seen):
        window = sum((self.counts.get(day - back, Counter()) for back in range(1, WINDOW)), seen)
        return self.names + sorted(
            n for n in seen if window[n] >= THRESHOLD and n not in self.names
        )

    def compact(self):
        start = max(self.counts) - UNUSED
        kept = [at for at, name in enumerate(self.names) if self.last_use[name] > start]
        self.names = [self.names[at] for at in kept]
        return kept


class Year:
    def __init__(self, kind, root, patch):
        self.kind, self.root, self.store = kind, root, root / "store0"
        self.options = {"storage_options": dict(root.storage_options)}
        self.plain, self.random, self.events = PlainIndex(), random.Random(0), Counter()
        self.writes_left = self.rival = self.bound = None
        for module in index_store, last_uses, run_counts:
            patch.setattr(module, "write_durably", self.mortal(module.write_durably))
        patch.setattr(index_store, "create_once", self.raced(self.mortal(index_store.create_once)))

    def mortal(self, write):
        def written(path, content):
            if self.writes_left == 0:
                raise Killed
            self.writes_left = self.writes_left and self.writes_left - 1
            return write(path, content)

        return written

    def raced(self, create):
        def created(path, content):
            if self.rival is not None:
                day, self.rival = self.rival, None
                self.events["races"] += 1
                self.run(day)
            return create(path, content)

        return created

    def rows(self, day, edition):
        """Users come and go, and prices rise all year."""
        own = random.Random(f"{day} {edition}")
        users = [f"u{day // 2 + int(own.paretovariate(0.6)) % 400}" for _ in range(60)]
        return pl.DataFrame(
            {"y": 1, "user": users, "price": [own.randrange(200) + day for _ in users]}
        )

    def job(self, day):
        options = {"columns": "user,price", "index_store": str(self.store)}
        options |= {"count_threshold": THRESHOLD, "count_days": WINDOW}
        last = (
            {"dummy": {"target": "y", **options}} if self.kind == "dummy" else {self.kind: options}
        )
        steps = [{"discrete": {"columns": "price", "bins": 2}}, last]
        return ftops.Pipeline(config={"steps": steps}, as_of=date(2026, 1, 1) + timedelta(day))

    def stored_names(self):
        store = index_store.IndexStore(self.store)
        return store.names(store.newest()).read().to_list()

    def run(self, day, edition=0):
        rows, plain, result = self.rows(day, edition), self.plain, None
        try:
            out = self.root / "out" / str(day)
            result = ftops.run(self.job(day), rows, out, output_format="parquet", **self.options)
        except Killed:
            self.events["kills"] += 1
        self.rival = None
        # The bins are those of the first run to publish, which is this one unless a rival's was.
        self.bound = self.bound or rows["price"].sort()[len(rows) // 2 - 1]
        named = [(f"user_{u}", f"price_{int(p > self.bound)}") for _, u, p in rows.iter_rows()]
        seen = Counter(name for row in named for name in row)
        grown = plain.grown(day, seen)
        if result is None:
            assert self.stored_names() in (plain.names, grown)
            plain.names = self.stored_names()
            return
        plain.names, plain.counts[day] = grown, seen
        for name in seen.keys() & grown:
            plain.last_use[name] = max(day, plain.last_use.get(name, day))
        assert self.stored_names() == grown
        part = Storage(self.options["storage_options"]).path(result["data"]) / "part-00000.parquet"
        written = pl.read_parquet(part.read_bytes())
        if self.kind == "dummy":
            expected = [sorted(grown.index(n) for n in row if n in grown) for row in named]
            assert written["indices"].to_list() == expected
        else:
            own = {c: [n for n in grown if n.startswith(c)] for c in "up"}
            expected = [
                tuple(own[n[0]].index(n) + 2 if n in grown else 1 for n in r) for r in named
            ]
            assert written.drop("y").rows() == expected

    def live(self, day):
        chance = self.random.random()
        if chance < 0.15:
            self.writes_left = self.random.randrange(7)
            self.run(day)
            self.writes_left = None
        elif chance < 0.3 and day:  # A cleared day, perhaps with mended data, overlaps this one.
            self.rival = self.random.randrange(max(day - 6, 0), day)
        self.run(day)
        if chance > 0.85:
            self.run(
                self.random.randrange(max(day - 6, 0), day + 1), edition=self.random.randrange(3)
            )

    def compact(self, month):
        before, new = self.stored_names(), self.root / f"store{month}"
        result = ftops.run(ftops.CompactIndex(unused_days=UNUSED), self.store, new, **self.options)
        self.store, kept = new, self.plain.compact()
        assert (self.stored_names(), result["dropped"]) == (
            self.plain.names,
            len(before) - len(kept),
        )
        self.events["dropped"] += result["dropped"]
        if self.kind == "dummy":
            parts = sorted(walk(new / "mapping").items())
            mapping = pl.concat(pl.read_parquet(file.path.read_bytes()) for _, file in parts)
            assert mapping.rows() == [(old, at) for at, old in enumerate(kept)]


@pytest.mark.parametrize(
    ("kind", "where", "days"),
    [("dummy", "disk", 365), ("categorify", "disk", 365), ("dummy", "s3", 42)],
)
def test_a_year_agrees_with_a_plain_model(kind, where, days, tmp_path, request, monkeypatch):
    monkeypatch.setattr(names, "CHUNK_NAMES", 32)
    monkeypatch.setattr(last_uses, "BLOCK", 64)
    root = request.getfixturevalue("s3").bucket if where == "s3" else Storage().path(tmp_path)
    year, late = Year(kind, root, monkeypatch), []
    year.rival = 1  # The first two days race to fit the bins.
    for day in range(days):
        late.append(day)
        if day % 50 not in range(20, 24):  # An outage, and then a backfill in any order.
            year.random.shuffle(late)
            while late:
                year.live(late.pop())
        if day % 90 == 40:
            year.compact(day)
    assert min(year.events[own] for own in ("kills", "races", "dropped")) > 0
    assert len(walk(year.store / "counts")) < 70
