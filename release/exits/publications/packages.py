"""A result's data package. It is built once, by the worker, because only workers sign."""

import io
import json
import zipfile
from typing import Any

import polars as pl
from django.utils import translation

from gateway import keys, vault
from gateway.crypto.keyring import Purpose
from release.exits.publications import labels, naming, parts
from release.exits.publications.models import Draw, Publication
from release.privacy.method import Result
from release.tables import manifest, writing

# A larger table is not packed twice. The README gives its columns' titles.
MAX_COPIED_CELLS = 2_000_000


def document(draw: Draw) -> bytes:
    """A JSON result, exactly as it was signed."""
    with zipfile.ZipFile(io.BytesIO(vault.get(draw.package))) as archive:
        return archive.read(writing.DOCUMENT_PATH)


def read_document(draw: Draw) -> dict[str, Any]:
    return dict(json.loads(document(draw)))


@translation.override("zh-hans")
def _chinese_copies(publication: Publication, result: Result) -> dict[str, pl.DataFrame]:
    schema = publication.version.schema
    tables = {"data": (result.rows, naming.result(result.rows, publication.method, schema))}
    tables |= {stem: (table, naming.figures(table, schema)) for stem, table in result.extras.items()}
    return {
        f"{stem}.zh.csv": copy
        for stem, (table, copy) in tables.items()
        if copy.columns != table.columns and table.height * table.width <= MAX_COPIED_CELLS
    }


def _legend(publication: Publication, draw: Draw, table: pl.DataFrame) -> list[tuple[str, str]]:
    if parts.of(draw):
        columns = [(name, column) for name, part in parts.of(draw).items() for column in part["columns"]]
        return [
            (f"{name}.csv · {each['name']}", each["title"])
            for name, each in columns
            if each["name"] != each["title"]
        ]
    titles = naming.result(table.clear(), publication.method, publication.version.schema).columns
    return [
        (f"data.csv · {name}", title)
        for name, title in zip(table.columns, titles, strict=True)
        if name != title
    ]


def _workbook(publication: Publication, draw: Draw, result: Result) -> dict[str, bytes]:
    if not (publication.genre and publication.genre.workbook and result.document):
        return {}
    with translation.override(publication.options["language"]):
        about = labels.as_lines(publication, labels.label(publication, draw))
        return {"bulletin.xlsx": publication.genre.workbook(result.document, about)}


def build(publication: Publication, draw: Draw, result: Result) -> bytes:
    worded, readme = {}, []
    for language in ("zh-hans", "en"):
        with translation.override(language):
            worded[language] = labels.label(publication, draw)
            lines = labels.as_lines(publication, worded[language]) + _legend(publication, draw, result.rows)
            readme += [f"{title}: {text}\n" for title, text in lines] + ["\n"]
    name, title = publication.dataset.slug, publication.title
    label = worded["zh-hans"] | {"english": {key: worded["en"][key] for key in labels.SENTENCES}}
    if isinstance(result, parts.Parts):
        public = [each for each, part in parts.of(draw).items() if part["public"]]
        files = writing.linked_files(name, title, result.tables, public, label)
        package = writing.zipped(files | writing.about(label, "".join(readme)))
    else:
        package = writing.to_package(
            name=name,
            title=title,
            table=result.rows,
            schema=publication.version.schema,
            extras=result.extras,
            label=label,
            readme="".join(readme),
            document=result.document,
            copies=_chinese_copies(publication, result),
            files=_workbook(publication, draw, result),
        )
    return manifest.sign(package, keys.ring().current(Purpose.SIGNING).secret)
