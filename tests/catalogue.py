"""Finds every translatable sentence. `make messages` runs this to bring the Chinese catalogue up to date."""

import io
from contextlib import redirect_stderr
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.extract import DEFAULT_KEYWORDS, extract
from babel.messages.pofile import read_po, write_po
from django.utils.translation.template import templatize

ROOT = Path(__file__).resolve().parents[1]
CHINESE = ROOT / "gateway/locale/zh_Hans/LC_MESSAGES/django.po"
HEADER = b'msgid ""\nmsgstr ""\n"Language: zh_Hans\\n"\n"Content-Type: text/plain; charset=utf-8\\n"\n\n'
# These make a refusal from a message's template and values. Those named `_field` take the field first.
REFUSALS = dict.fromkeys(("refuse", "_refuse", "invalid_schema", "ambiguous", "too_large"))
REFUSALS |= dict.fromkeys(("refuse_field", "_refuse_field"), (2,))
KEYWORDS = DEFAULT_KEYWORDS | REFUSALS | {"Message": None, "gettext_lazy": None}


def _literals(source):
    with redirect_stderr(io.StringIO()):  # Babel objects to an f-string among a message's values.
        return [text for _, text, *_ in extract("python", io.BytesIO(source.encode()), KEYWORDS)]


def sentences():
    """Each sentence, with the files that use it."""
    found = {}
    for package in ("gateway", "accounts", "release"):
        for path in sorted([*(ROOT / package).rglob("*.py"), *(ROOT / package).rglob("*.html")]):
            source = path.read_text(encoding="utf-8")
            if path.suffix == ".html":
                source = "\n".join(line.strip() for line in templatize(source).splitlines())
            for text in _literals(source):
                found.setdefault(text, set()).add(path.relative_to(ROOT).as_posix())
    return found


def translations():
    with CHINESE.open("rb") as file:
        return {message.id: message.string for message in read_po(file) if message.id}


def write(known):
    catalogue = Catalog(locale="zh_Hans")
    for text, paths in sentences().items():
        catalogue.add(text, known.get(text, ""), [(path, None) for path in sorted(paths)])
    with CHINESE.open("wb") as file:
        file.write(HEADER)
        write_po(file, catalogue, width=110, include_lineno=False, omit_header=True)
    print(f"{sum(not message.string for message in catalogue if message.id)} sentences need translating.")


if __name__ == "__main__":
    write(translations())
