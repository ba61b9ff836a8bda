"""A small generated package of firms, their yearly reports, and a public table of districts."""

import json

import numpy as np
import polars as pl

YEARS, INDUSTRIES, DISTRICTS = [2023, 2024, 2025], list("abcd"), list("pqrs")


def field(name, kind, **constraints):
    return {"name": name, "type": kind, "constraints": {"required": True, **constraints}}


FIRM = {"name": "firm", "type": "string", "role": "identifier"}
SCHEMA = {
    "fields": [
        FIRM,
        field("year", "integer", minimum=2023, maximum=2026),
        field("industry", "string", enum=[*INDUSTRIES, "e"]),
        field("district", "string", enum=DISTRICTS),
        field("park", "string", enum=["in", "out"]),
        field("rd", "number", minimum=0, maximum=10**6),
        field("sales", "number", minimum=0, maximum=10**7),
        field("profit", "number", minimum=-100, maximum=100),
        {"name": "grants", "type": "integer", "constraints": {"minimum": 0, "maximum": 10**7}},
    ],
    "privacy": {"unit": "firm", "maxRows": 4},
}


def generated(seed=0, firms=40, years=YEARS):
    random, rows = np.random.default_rng(seed), []
    for number in range(firms):
        size = random.lognormal(4, 1.3)
        industry, district = random.choice(INDUSTRIES, p=[0.5, 0.3, 0.15, 0.05]), random.choice(DISTRICTS)
        own = {"industry": str(industry), "district": str(district), "park": "in" if number % 3 else "out"}
        for year in years:
            rd, sales = (size * random.lognormal([0, 2], 0.3)).round(1).tolist()
            more = {"profit": number % 9 - 4, "grants": int(random.integers(50)) if number % 4 else None}
            rows.append({"firm": f"F{number}", "year": year, **own, "rd": rd, "sales": sales, **more})
    return rows


def write(folder, rows):
    link = {"fields": ["district"], "reference": {"resource": "districts", "fields": ["district"]}}
    districts = {
        "fields": [field("district", "string", enum=DISTRICTS), field("city", "string", enum=["x", "y"])],
        "primaryKey": ["district"],
        "privacy": {"public": True},
    }
    resources = [
        {"name": "districts", "path": "districts.csv", "schema": districts},
        {"name": "firms", "path": "firms.csv", "schema": SCHEMA | {"foreignKeys": [link]}},
    ]
    (folder / "datapackage.json").write_text(json.dumps({"name": "firms", "resources": resources}))
    pl.DataFrame({"district": DISTRICTS, "city": list("xxxy")}).write_csv(folder / "districts.csv")
    pl.DataFrame(rows, infer_schema_length=None).write_csv(folder / "firms.csv")
    return folder / "datapackage.json"
