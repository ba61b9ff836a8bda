"""Tables in the vault, as Parquet."""

import polars as pl

from gateway import vault
from release.tables.writing import to_parquet

FORMAT = {"shuzha_format": "1"}


def put(folder: str, table: pl.DataFrame) -> str:
    return vault.put(folder, to_parquet(table, FORMAT))


def get(name: str) -> pl.DataFrame:
    return pl.read_parquet(vault.get(name))
