"""The SQL page. What is free is answered at once, and whatever costs is quoted first."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from accounts.requests import UserRequest
from gateway import dbapi
from gateway.errors import Invalid, why_not
from gateway.web.access import LOGGED_IN, admit
from gateway.web.files import attachment
from gateway.web.forms import page, refusals_on
from release.exits.queries import actions, quotes, reading, results
from release.exits.queries.tables import Table
from release.exits.questions import examples, showing
from release.exits.questions.forms import SqlForm, version_field
from release.ledger.refusal_log import noting_refusal
from release.privacy import sql
from release.privacy.advisor import guessing


def _named(tables: Sequence[Table], text: str) -> list[Table]:
    try:
        words = sql.words(text)
    except Invalid:
        return []
    return [table for table in tables if sql.folded(table.name) in words]


def _form(tables: Sequence[Table], sent: Any, initial: dict[str, Any]) -> SqlForm:
    named = _named(tables, (sent or initial).get("sql", ""))
    return SqlForm(sent, initial=initial, named=[table for table in named if not table.is_public])


def _page(request: UserRequest, tables: Sequence[Table], form: SqlForm, **context: Any) -> HttpResponse:
    named = _named(tables, request.GET.get("table") or form["sql"].value())
    history = actions.visible_inquiries(request.user).filter(sql__isnull=False).defer("answer__tables")
    context |= {
        "form": form,
        "tables": [
            showing.table(each, tables) | {"open": each in named or len(tables) == 1} for each in tables
        ],
        "examples": examples.examples(named or sorted(tables, key=lambda each: each.is_public), tables),
        "page": page(request, history),
    }
    return render(request, "questions/sql.html", context)


@admit(LOGGED_IN)
def editor(request: UserRequest) -> HttpResponse:
    user, tables = request.user, reading.tables_for(request.user)
    # Another page hands its SQL over in a form, since constants do not belong in an address.
    sent = request.POST if request.method == "POST" and "start" not in request.POST else None
    form, context = _form(tables, sent, {"sql": request.POST.get("start", "")}), {}
    if form.is_valid():
        with refusals_on(form), noting_refusal(user):
            price = {"epsilon": "0"} if "free" in request.POST else form.price
            quote = quotes.of_sql(actor=user, **form.asked, **price)
            # Only what has been quoted, unchanged, can be paid for.
            if quote.is_free or request.POST.get("quoted") == quote.question:
                return redirect("sql_answer", actions.submit(actor=user, quote=quote).id)
            context = {
                "quote": quote,
                "meaning": guessing(quote.cost),
                "obstacle": why_not(quote.check_affordable),
            }
    return _page(request, tables, form, **context)


def _result(request: UserRequest, id: UUID) -> results.Result:
    inquiry = get_object_or_404(actions.visible_inquiries(request.user), id=id, sql__isnull=False)
    return actions.read_result(actor=request.user, inquiry=inquiry)


@admit(LOGGED_IN)
def answer(request: UserRequest, id: UUID) -> HttpResponse:
    result, tables = _result(request, id), reading.tables_for(request.user)
    initial = {version_field(each["dataset"]): each["version"] for each in result.versions}
    form = _form(tables, None, initial | {"sql": result.sql})
    return _page(request, tables, form, result=result, shown=showing.result(result))


@admit(LOGGED_IN)
def download(request: UserRequest, id: UUID, format: str) -> HttpResponse:
    if format not in results.FORMATS:
        raise Http404
    return attachment(*results.download(_result(request, id), format))


@admit(LOGGED_IN)
def client(request: UserRequest) -> HttpResponse:
    return attachment(Path(dbapi.__file__).read_bytes(), "shuzha.py")
