"""A made-up list of awards, with titles in Chinese and skewed amounts."""

import random

CITIES, FIELDS = ["贵阳", "遵义", "安顺", "毕节", "铜仁"], ["农业", "信息", "医药"]


def _field(name, title, **constraints):
    kind = "string" if "enum" in constraints else "integer"
    return {"name": name, "title": title, "type": kind, "constraints": {"required": True, **constraints}}


def load(world, count):
    draw = random.Random(count)
    rows = [
        f"{draw.choices(range(2020, 2025), range(5, 10))[0]},{draw.choices(CITIES, [60, 25, 10, 4, 1])[0]},"
        f"{draw.choice(FIELDS)},{draw.randint(25, 65)},{min(500, round(draw.lognormvariate(3.5, 0.8)))}\n"
        for _ in range(count)
    ]
    fields = [
        _field("year", "年度", minimum=2020, maximum=2024),
        _field("city", "市州", enum=CITIES),
        _field("field", "领域", enum=FIELDS),
        _field("age", "年龄", minimum=18, maximum=80),
        _field("funds", "经费（万元）", minimum=0, maximum=500),
    ]
    schema = {"fields": fields, "privacy": {"approximateRows": count}}
    text = "year,city,field,age,funds\n" + "".join(rows)
    return world.dataset("awards", rows=text, schema=schema, epsilon="10", delta="1e-6")
