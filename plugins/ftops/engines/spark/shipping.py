"""This package as a zip file, for executors that do not have it installed."""

from __future__ import annotations

import atexit
import shutil
import tempfile
import zipfile
from functools import cache
from hashlib import blake2b
from pathlib import Path

PACKAGE = Path(__file__).parents[2]


@cache
def package_zip() -> str | None:
    """None where the package is itself running from the zip that spark-submit has shipped."""
    if not PACKAGE.is_dir():
        return None
    paths = sorted(path for path in PACKAGE.rglob("*") if path.suffix in (".py", ".html", ".css"))
    sources = {str(path.relative_to(PACKAGE.parent)): path.read_bytes() for path in paths}
    folder = tempfile.mkdtemp(prefix="ftops-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    version = blake2b(b"".join(sources.values()), digest_size=6).hexdigest()
    with zipfile.ZipFile(archive := f"{folder}/ftops-{version}.zip", "w") as zipped:
        for name, content in sources.items():
            zipped.writestr(zipfile.ZipInfo(name), content)
    return archive
