"""The report on any output, model or index store."""

from __future__ import annotations

from ftops.artifacts.index_store import IndexStore, split_pin
from ftops.artifacts.manifest import owner, read_manifest
from ftops.artifacts.output import published
from ftops.artifacts.paths import Storage, exists, is_file
from ftops.errors import InputError
from ftops.jobs.execute import REPORT_DATA
from ftops.report_model import Report
from ftops.reports.overview import model_report, store_report
from ftops.transforms import model_folder, read_chain


def inspect(location: str, storage: Storage) -> Report:
    unpinned, pin = split_pin(location)
    store = IndexStore(storage.path(unpinned))
    if store.is_one():
        return store_report(store, store.open(pin))
    path = published(storage.path(location))
    folder = path.parent if is_file(path) else path
    for output in (folder, folder.parent, folder.parent.parent):
        if read_manifest(output) and (output == folder or owner(folder)):
            return Report.model_validate_json((output / REPORT_DATA).read_bytes())
    if not exists(model_folder(path) / "model.json"):
        raise InputError(f"{location} is not an ftops output, model or index store.")
    return model_report(str(path), read_chain(path).stages)
