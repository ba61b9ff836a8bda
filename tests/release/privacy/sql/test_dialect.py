"""The SQL that analysts write, in PostgreSQL's and MySQL's spellings."""

import re
from pathlib import Path

import pytest

from tests.release.privacy.sql import linked

SCRIPT = re.sub(r"^--.*\n", "", Path(__file__).with_name("analysts.sql").read_text(), flags=re.MULTILINE)
QUESTIONS = [each.strip() for each in SCRIPT.split(";\n") if each.strip()]


@pytest.mark.parametrize("question", QUESTIONS, ids=range(len(QUESTIONS)))
def test_is_answered_as_plain_sql_answers_it(question):
    text, _, reference = question.partition(" === ")
    answer = linked.ask(text)
    linked.assert_equal(answer, text, reference)
