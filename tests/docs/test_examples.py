"""Every example in the manual, run as a reader would run it, in a folder that the demo made.

A block after a line that ends in `name.ext`: is saved under that name, and run if it is a DAG.
One under plugins/ goes into a copy of the package, which that page's commands then use.
`console` blocks are commands and their output, and `pycon` blocks are doctests. In both, `...`
matches anything. `sh` blocks install things or start servers, as the tests in tests/e2e do.
"""

import doctest
import json
import os
import re
import shutil
import subprocess

import pytest

from ftops.demo.home import Home
from tests.support import ROOT

pytestmark = pytest.mark.xdist_group("docs")

PAGES = [*sorted(ROOT.glob("README*.md")), *sorted(ROOT.glob("docs/*.md"))]
ON_SPARK = re.compile(r"engine.{1,3}spark|spark_conn_id=")
BLOCK = re.compile(
    r"(?:`([\w/]+\.\w+)`[:\uff1a]\n\n)?^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE
)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
NOT_RUN = {"sh", "text"}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("docs") / "ftops-demo")
    home.create()
    return home


@pytest.fixture
def lake(home, s3, monkeypatch):
    """The bucket and the connections that the examples name."""
    s3.bucket.fs.mkdirs("lake", exist_ok=True)
    s3.bucket.fs.put(f"{home.folder}/data/", "lake/", recursive=True)
    settings = {
        "AWS_ACCESS_KEY_ID": s3.options["key"],
        "AWS_SECRET_ACCESS_KEY": s3.options["secret"],
        "AWS_ENDPOINT_URL": s3.endpoint,
        "AIRFLOW_CONN_LAKE": s3.connection(),
        "AIRFLOW_CONN_SHOP": json.dumps({"conn_type": "sqlite", "host": f"{home.folder}/shop.db"}),
        "AIRFLOW_CONN_SPARK_DEFAULT": json.dumps({"conn_type": "spark", "host": "local[2]"}),
    }
    for name, value in settings.items():
        monkeypatch.setitem(home.environment, name, value)


def run_commands(home, transcript):
    """A command goes on over lines that are indented by four spaces."""
    for example in re.split(r"^\$ ", transcript, flags=re.MULTILINE)[1:]:
        command, expected = re.fullmatch(r"(.*?\n(?: {4}.*?\n)*)(.*)", example, re.DOTALL).groups()
        ran = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            env=home.environment | {"COLUMNS": "100"},
            capture_output=True,
            text=True,
        )
        failing = expected.startswith("Error")
        assert ran.returncode == 2 * failing, command + ran.stderr
        shown = ran.stderr if failing else ran.stdout
        assert doctest.OutputChecker().check_output(expected or "...", shown, FLAGS), shown


def run_dag(home, path):
    (state := home.logs / "state").write_text("")
    home.start(path.stem, "ftops.demo.dag_runs", str(state), "{}", path.stem).wait()
    assert "success" in state.read_text(), (home.logs / f"{path.stem}.log").read_text()[-3000:]
    path.unlink()


@pytest.mark.e2e
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, home, lake, monkeypatch, request):
    text, names = page.read_text(encoding="utf-8"), {}
    if ON_SPARK.search(text):
        request.getfixturevalue("java")
    monkeypatch.chdir(home.folder)
    shutil.rmtree("out", ignore_errors=True)
    for name, language, code in BLOCK.findall(text):
        if name.startswith("plugins/"):
            shutil.copytree(ROOT / "plugins", "plugins")
            monkeypatch.setitem(home.environment, "PYTHONPATH", str(home.folder / "plugins"))
            (home.folder / name).write_text(code)
        elif name:
            code = re.sub(r'"/(data|configs|out)/', rf'"{home.folder}/\1/', code)
            (path := home.folder / name).write_text(code, encoding="utf-8")
            if name.startswith("dags/"):
                run_dag(home, path)
            elif language == "python":
                exec(code, names)
        elif language == "console":
            run_commands(home, code)
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
            assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed
            names = test.globs
        else:
            assert language in NOT_RUN, f"nothing runs this block:\n{code}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert os.path.exists(path), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
