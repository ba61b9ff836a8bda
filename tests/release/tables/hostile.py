"""Files that ask for far more than their size. Run as a module, it reads each under a cap on memory."""

import io
import json
import resource
import struct
import zipfile
import zlib
from pathlib import Path

import xlsxwriter

from gateway.errors import Refusal
from release.privacy.learning import model
from release.tables import manifest
from release.tables.descriptor import load_schema
from release.tables.limits import MIB
from release.tables.reading import read_sheet
from tests.release.tables.parsers import MODEL, zipped

MEMORY, PROCESSOR_SECONDS = 1536 * MIB, 120
SHEET, STRINGS = "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"
SIGNED = dict.fromkeys((manifest.SIGNATURE, manifest.SIGNER), b"")


def with_bomb(members, name, start, declared):
    """An archive of 4 MB in which `name` is `start` and then 4,000 MiB of letters."""
    packer = zlib.compressobj(wbits=-15)
    head, piece = (packer.compress(part) + packer.flush(zlib.Z_FULL_FLUSH) for part in (start, b"a" * MIB))
    out = io.BytesIO(zipped({other: content for other, content in members.items() if other != name}))
    with zipfile.ZipFile(out, "a") as archive:
        archive.writestr(name, head + piece * 4000 + packer.flush())
        member = archive.getinfo(name)
        member.compress_type, member.file_size = zipfile.ZIP_DEFLATED, declared
    # The member's own header repeats what the directory says.
    data = bytearray(out.getvalue())
    struct.pack_into("<H", data, member.header_offset + 8, zipfile.ZIP_DEFLATED)
    struct.pack_into("<I", data, member.header_offset + 22, declared)
    return bytes(data)


def book(rows="", strings="<si><t>a</t></si>", doctype=""):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True}) as made:
        made.add_worksheet().write("A1", "a")
    with zipfile.ZipFile(out) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    return members | {
        SHEET: f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
        STRINGS: f"{doctype}<sst>{strings}</sst>",
    }


def shared(*cells):
    return "".join(f'<row><c r="{cell}" t="s"><v>0</v></c></row>' for cell in cells)


def entities():
    levels = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
    return zipped(book(shared("A1"), "<si><t>&e11;</t></si>", f'<!DOCTYPE sst [<!ENTITY e0 "a">{levels}]>'))


def one_string_everywhere():
    cells = shared(*(f"A{row}" for row in range(1, 5000)))
    return zipped(book(cells, f"<si><t>{'a' * 32_000}</t></si>"))


def deep_model():
    return json.dumps(MODEL | {"schema": "?"}).replace('"?"}', "[" * 500 + "]" * 500 + "}").encode()


# For each: its reader, how it is made, and words of the refusal.
CASES = {
    "harmless workbook": (read_sheet, lambda: zipped(book(shared("A1"))), "It was accepted"),
    "packed workbook": (read_sheet, lambda: with_bomb(book(), STRINGS, b"", 2000 * MIB), "unpacks to"),
    "workbook that lies": (read_sheet, lambda: with_bomb(book(), STRINGS, b"<sst><si><t>", 99), "damaged"),
    "one string everywhere": (read_sheet, one_string_everywhere, "memory"),
    "vast extent": (read_sheet, lambda: zipped(book(shared("A1", "ALL1048576"))), "cells"),
    "XML entities": (read_sheet, entities, "damaged workbook"),
    "workbook of many files": (read_sheet, lambda: zipped(book()) + b"PK\x01\x02" * 30_000, "damaged"),
    "packed package": (manifest.verify, lambda: with_bomb(SIGNED, "data.csv", b"", 4000 * MIB), "unpacks to"),
    "package that lies": (manifest.verify, lambda: with_bomb(SIGNED, manifest.MANIFEST, b"", 9), "damaged"),
    "package in bzip2": (manifest.verify, lambda: zipped(SIGNED, zipfile.ZIP_BZIP2), "damaged"),
    "nested schema": (load_schema, lambda: b'{"fields":' * 200_000, "nested deeper"),
    "nested model": (model.load, lambda: b"[" * 900_000, "not valid JSON"),
    "nested schema in a model": (model.load, deep_model, "nested deeper"),
    "model of empty lists": (model.load, lambda: b"[" + b"[]," * 11_000_000 + b"[]]", "not a model"),
    "endless line": (read_sheet, lambda: b"a" * (100 * MIB), "longer than"),
    "endless quote": (read_sheet, lambda: b'a,b\n"' + b"a\n" * MIB, "longer than"),
    "a million columns": (read_sheet, lambda: b"a," * 1_000_000, "1,000 columns"),
    "a million columns, late": (read_sheet, lambda: b"a,b\n" * 300 + b"a," * 1_000_000, "1,000 columns"),
    "wide above short": (read_sheet, lambda: b"a," * 999 + b"\n" + b",\n" * 100_000, "cells"),
    "wide below short": (read_sheet, lambda: b"a,b\n" * 100_000 + b"a," * 999, "cells"),
    "line ends alone": (read_sheet, lambda: b"a" + b"\n" * (20 * MIB), "rows"),
    "nested tables": (read_sheet, lambda: b"<table><tr><td>" * 1_000_000, "deeply nested"),
    "tag without end": (read_sheet, lambda: b"<table><td " + b"a " * (4 * MIB), "deeply nested"),
    "tags without ends": (read_sheet, lambda: b"<table>" + b"<a " * 100_000, "no table"),
    "wide merged cells": (read_sheet, lambda: b"<table>" + b"<td colspan=99999>a" * 999, "1,000 columns"),
    "page of empty rows": (read_sheet, lambda: b"<table><td colspan=999>a" + b"<tr>" * 20_000, "cells"),
}


def outcome(read, make):
    try:
        read(make())
    except Refusal as refusal:
        return str(refusal.message)
    return "It was accepted."


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (PROCESSOR_SECONDS, PROCESSOR_SECONDS))
    outcomes = {name: outcome(read, make) for name, (read, make, _) in CASES.items()}
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    print(json.dumps({"outcomes": outcomes, "peak": peak}))
