from ftops.demo import examples


def test_an_edited_file_is_kept_and_any_other_is_renewed(bench, monkeypatch):
    home, shipped, record = bench.path(), bench.path(), bench.file("")
    monkeypatch.setattr(examples, "_shipped", lambda name: shipped / name)
    monkeypatch.setattr(examples, "write_samples", lambda _: None)
    (shipped / "dags").mkdir(parents=True)
    for release in "first", "second", "third":
        for name in "a.py", "b.py":
            (shipped / "dags" / name).write_text(release)
        assert examples.write_examples(home, record) == ["dags/a.py"] * (release != "first")
        assert (home / "dags/b.py").read_text() == release
        if release == "first":
            (home / "dags/a.py").write_text("mine")
    assert (home / "dags/a.py").read_text() == "mine"
