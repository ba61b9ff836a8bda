"""Free text on its way into the log, from which nothing can be taken out again."""

import re

from gateway import identifiers
from gateway.errors import Invalid, passes
from gateway.messages import Message


def check_no_id_number(text: str, *, field: str) -> None:
    if any(passes(identifiers.resident_id, run) for run in re.findall(r"\d{17}[\dXx]", text)):
        raise Invalid(
            "id_number_in_note", Message("The note goes into the log, so leave ID numbers out."), field=field
        )
