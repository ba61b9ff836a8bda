"""The two kinds of bulletin, as the workflow of publications knows them."""

from dataclasses import replace
from functools import partial
from typing import Any

from django.utils.translation import gettext

from gateway.messages import Message
from release.exits.bulletins import official, permissions, quotes, workbook
from release.exits.publications.genres import Genre
from release.privacy.bulletins.spec import dated


def _in_words(options: dict[str, Any]) -> list[tuple[str, str]]:
    lines = [
        (gettext("Reference year"), options["year"]),
        (gettext("Number of tables"), len(options["tables"])),
    ]
    return [(title, str(value)) for title, value in lines if value]


PRIVATE = Genre(
    name=quotes.PRIVATE,
    title=Message("Statistical bulletin"),
    exact=False,
    quote=partial(quotes.quote, method=quotes.PRIVATE),
    check_may_read=permissions.check_may_read,
    headline=lambda options: dated(options["title"], options["year"]),
    in_words=_in_words,
    workbook=workbook.build,
)
OFFICIAL = replace(
    PRIVATE,
    name=quotes.OFFICIAL,
    title=Message("Official tables"),
    exact=True,
    quote=partial(quotes.quote, method=quotes.OFFICIAL),
    not_protected=official.NOT_PROTECTED,
)
