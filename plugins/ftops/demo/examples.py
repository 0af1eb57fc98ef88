"""Putting the example DAGs, configs and data in a folder, where a user may edit them."""

from __future__ import annotations

import json
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from ftops.demo.data import write_samples


def _shipped(name: str) -> Path:
    """A wheel carries the examples inside the package, and a checkout beside it."""
    packaged = Path(__file__).parent / name
    return packaged if packaged.is_dir() else Path(__file__).parents[3] / name


def write_examples(folder: Path, record: Path) -> list[str]:
    """Renew the files that are as they were last written. Returns those that were edited."""
    written, edited = json.loads(record.read_text() or "{}"), []
    with TemporaryDirectory() as data:
        write_samples(Path(data))
        sources = {"dags": _shipped("dags"), "configs": _shipped("configs"), "data": Path(data)}
        for kind, root in sources.items():
            for source in (own for own in root.rglob("*.*") if own.suffix != ".pyc"):
                name, content = f"{kind}/{source.relative_to(root)}", source.read_bytes()
                new, target = sha256(content).hexdigest(), folder / name
                now = sha256(target.read_bytes()).hexdigest() if target.exists() else None
                if now not in (None, new, written.get(name)):
                    edited.append(name)
                    continue
                if now != new:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    target.write_bytes(content)
                written[name] = new
    record.write_text(json.dumps(written))
    return sorted(edited)
