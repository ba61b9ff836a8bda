"""Each file parser as a function of bytes that returns or refuses, with files that it accepts."""

import io
import json
import zipfile

import numpy as np

from gateway.crypto import sm2
from release.privacy.learning import model as models
from release.privacy.learning.features import Column, Encoding
from release.tables import manifest
from release.tables.conform import conform, expected_names
from release.tables.descriptor import describe, load_schema, parse_schema
from release.tables.reading import read_sheet

DESCRIPTOR = {
    "fields": [
        {"name": "id", "title": "身份证号", "role": "identifier", "format": "resident_id"},
        {"name": "city", "constraints": {"enum": ["贵阳市", "0012", "其他"]}, "missingValues": ["?"]},
        {"name": "sum", "type": "number", "constraints": {"minimum": -5, "maximum": 5000.5}},
        {"name": "n", "type": "integer", "constraints": {"required": True, "minimum": 0, "maximum": 9}},
        {
            "name": "day",
            "type": "date",
            "format": "%d/%m/%Y",
            "constraints": {"minimum": "2015-01-01", "maximum": "2030-12-31"},
        },
        {"name": "on", "type": "boolean", "trueValues": ["是"]},
    ],
    "privacy": {"unit": "id", "maxRows": 2, "impossible": [{"on": ["true"], "n": {"maximum": 1}}]},
}
SCHEMA = parse_schema(DESCRIPTOR)
CSV = (
    "名单\n身份证号,city,sum,n,day,on\n"
    '11010519491231002X,贵阳市,"1,234.5",3,2023年5月1日,是\n'
    "110105491231002,12,(3),4.0,2023-05-01T23:00:00Z,no\n合计,,1231.5,7,,\n"
).encode()
PAGE = (
    "<html><table><tr><th>id<th>city<th>sum<th>n<th>day<th>on"
    "<tr><td rowspan=2>11010519491231002X<td>贵阳市<td>1.5<td>3<td>1 May 2023<td>是"
    "<tr><td colspan=2>&nbsp;<td>4<td>25/12/2021<td>&#21542;</table>"
).encode()
_ENCODING = Encoding((Column(SCHEMA.field("city")), Column(SCHEMA.field("sum"), (0.0, 100.0))))
MODEL = models.Model(
    models.LOGISTIC, SCHEMA.field("on"), _ENCODING, np.ones((1, _ENCODING.width)), np.zeros(1)
).to_document()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return out.getvalue()


def signed(members):
    return manifest.sign(zipped(members), sm2.generate_private_key())


def conformed(data, schema):
    table = conform(read_sheet(data, expected=expected_names(schema)), schema).table
    for field in schema.fields:
        assert table[field.name].dtype == field.dtype
        assert field.minimum is None or table[field.name].is_between(field.minimum, field.maximum).all()
    return table


def table(data):
    sheet = read_sheet(data)
    assert sheet.frame.height == len(sheet.row_numbers)
    assert not any(column.has_nulls() for column in sheet.frame)
    conformed(data, SCHEMA)


def schema(data):
    parsed = load_schema(data)
    stored = json.dumps(describe(parsed), allow_nan=False)
    assert describe(parse_schema(json.loads(stored))) == describe(parsed)
    conformed(CSV, parsed)


def model(data):
    loaded = models.load(data)
    assert loaded.predict(conformed(CSV, loaded.inputs))["prediction"].null_count() == 0
