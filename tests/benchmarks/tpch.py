"""R2T's three queries on TPC-H at scale 1, and a three-table join beside DuckDB with no privacy."""

import json
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import duckdb
import numpy as np

from release.privacy import sql
from release.privacy.cost import Cost
from release.privacy.sql.rehearsal import Package
from release.tables.packages import read_package
from tests.benchmarks import peers
from tests.release.privacy.sql.grants import planned, rehearse

THREE = "customer JOIN orders ON c_custkey = o_custkey JOIN lineitem ON o_orderkey = l_orderkey"
Q3 = f"SELECT COUNT(*) FROM {THREE} WHERE o_orderdate < DATE '1997-01-01' AND l_shipdate > DATE '1994-01-01'"
# With the table that is protected, and the error that R2T's paper gives, in percent.
QUERIES = {
    "Q12": ("orders", "SELECT COUNT(*) FROM orders JOIN lineitem ON o_orderkey = l_orderkey", 0.023),
    "Q18": ("customer", f"SELECT SUM(l_quantity) FROM {THREE}", 0.13),
    "Q3": ("customer", Q3, 0.25),
}
GROUPED = f"SELECT c_mktsegment, COUNT(*), SUM(l_quantity) FROM {THREE} GROUP BY c_mktsegment"
SEGMENTS = ["AUTOMOBILE", "BUILDING", "FURNITURE", "HOUSEHOLD", "MACHINERY"]
DAYS = {"type": "date", "constraints": {"minimum": "1992-01-01", "maximum": "1998-12-31"}}
COLUMNS = {
    "customer": {"c_custkey": {"role": "identifier"}, "c_mktsegment": {"constraints": {"enum": SEGMENTS}}},
    "orders": {
        "o_orderkey": {"role": "identifier"},
        "o_custkey": {"role": "identifier"},
        "o_orderdate": DAYS,
    },
    "lineitem": {
        "l_orderkey": {"role": "identifier"},
        "l_quantity": {"type": "integer", "constraints": {"minimum": 1, "maximum": 50}},
        "l_shipdate": DAYS,
    },
}
SIZES = {"customer": 150_000, "orders": 1_500_000, "lineitem": 6_000_000}
LINKS = {"orders": ("o_custkey", "customer", "c_custkey"), "lineitem": ("l_orderkey", "orders", "o_orderkey")}


def package(folder, protected):
    """A unit may have a million rows, which is R2T's prior bound."""
    resources = []
    for name in [*COLUMNS][[*COLUMNS].index(protected) :]:
        columns = {
            key: each for key, each in COLUMNS[name].items() if key != "o_custkey" or protected != name
        }
        first, privacy = next(iter(columns)), {"approximateRows": SIZES[name]}
        schema = {"fields": [{"name": key} | each for key, each in columns.items()], "privacy": privacy}
        schema |= {"primaryKey": first} if name != "lineitem" else {}
        if name == protected:
            privacy["unit"] = first
        else:
            column, parent, key = LINKS[name]
            schema["foreignKeys"] = [{"fields": column, "reference": {"resource": parent, "fields": key}}]
            privacy["maxRows"] = 10**6
        resources.append({"name": name, "path": f"{name}.csv", "schema": schema})
    (folder / "datapackage.json").write_text(json.dumps({"resources": resources}))
    return Package(read_package(folder))


def warm(work):
    seconds = []
    for _ in range(8):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return median(seconds[1:])


def joins(report):
    report.heading("TPC-H at scale 1 and ε 0.8, medians of 21 runs")
    plain = duckdb.connect()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        maker = peers.command("tpchgen", folder)[0].with_name("tpchgen-cli")
        subprocess.run([maker, "parquet", "-s", "1", "-T", ",".join(COLUMNS), "-o", folder], check=True)
        for table, columns in COLUMNS.items():
            listed = ", ".join(columns).replace("l_quantity", "l_quantity::INT AS l_quantity")
            plain.execute(f"CREATE TABLE {table} AS SELECT {listed} FROM '{folder}/{table}.parquet'")
            plain.execute(f"COPY {table} TO '{folder}/{table}.csv'")
        packages = {protected: package(folder, protected) for protected in ("orders", "customer")}
    for name, (protected, text, published) in QUERIES.items():
        (found,) = rehearse(packages[protected], [text], 21, Cost.parse("0.8"))
        assert found.truth[0] == plain.sql(text).fetchall()[0][0]
        report.figure(
            f"{name}: R2T's error over ours", published / 100 / np.median(found.errors), at_least=10
        )

    def private(text):
        plan = planned(packages["customer"], text)
        return sql.run(packages["customer"].tables(plan.statements), plan)

    for name, text in (("Q3", Q3), ("Q18", QUERIES["Q18"][1]), ("By segment", GROUPED)):
        ours, theirs = (
            warm(lambda text=text: private(text)),
            warm(lambda text=text: plain.sql(text).fetchall()),
        )
        report.figure(f"{name}: {ours:.2f} s, over DuckDB's {theirs:.2f} s", ours / theirs, at_most=3)
