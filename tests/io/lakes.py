"""Delta Lake and Iceberg tables, written and read by their own libraries."""

import deltalake
import pyarrow as pa
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.types import LongType


class Delta:
    def __init__(self, root, folder, s3=None, settings=None):
        self.path, self.settings, self.options = str(root / "t"), settings, None
        if s3:
            self.options = {
                "aws_access_key_id": s3.options["key"],
                "aws_secret_access_key": s3.options["secret"],
                "aws_endpoint_url": s3.endpoint,
                "aws_region": "us-east-1",
                "aws_allow_http": "true",
            }

    @property
    def table(self):
        return deltalake.DeltaTable(self.path, storage_options=self.options)

    @property
    def version(self):
        return self.table.version()

    def create(self, rows, keys=()):
        options = {"configuration": self.settings, "storage_options": self.options}
        deltalake.write_deltalake(self.path, rows, partition_by=list(keys), **options)

    def append(self, rows):
        deltalake.write_deltalake(self.table, rows, mode="append")

    def delete(self, condition):
        self.table.delete(condition)

    def update(self, condition, rows):
        deltalake.write_deltalake(self.table, rows, mode="overwrite", predicate=condition)

    def add_column(self, name):
        self.table.alter.add_columns([deltalake.Field(name, "long")])

    def read(self, version=None):
        return pa.table(deltalake.DeltaTable(self.path, version, self.options).scan())


class Iceberg:
    def __init__(self, root, folder, s3=None):
        options = {"uri": f"sqlite:///{folder}/catalog.db", "warehouse": str(root)}
        if s3:
            options |= {
                "py-io-impl": "pyiceberg.io.fsspec.FsspecFileIO",
                "s3.access-key-id": s3.options["key"],
                "s3.secret-access-key": s3.options["secret"],
                "s3.endpoint": s3.endpoint,
                "s3.region": "us-east-1",
            }
        self.catalog = SqlCatalog("lake", **options)
        self.catalog.create_namespace("db")

    @property
    def path(self):
        return self.table.location()

    @property
    def version(self):
        return self.table.current_snapshot().snapshot_id

    def create(self, rows, keys=()):
        self.table = self.catalog.create_table("db.t", rows.schema)
        with self.table.update_spec() as spec:
            for key in keys:
                spec.add_identity(key) if isinstance(key, str) else spec.add_field(*key)
        self.append(rows)

    def append(self, rows):
        self.table.append(rows)

    def delete(self, condition):
        self.table.delete(condition)

    def update(self, condition, rows):
        self.table.overwrite(rows, condition)

    def add_column(self, name):
        self.table.update_schema().add_column(name, LongType()).commit()

    def read(self, version=None):
        return self.table.scan(snapshot_id=version).to_arrow()
