from typing import Any
from uuid import UUID

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.forms import ReasonForm
from accounts.requests import UserRequest
from gateway.errors import passes
from gateway.roles import Role
from gateway.translation import say
from gateway.web.access import LOGGED_IN, admit
from gateway.web.files import attachment, streamed
from gateway.web.forms import bind, form_page, page, refusals_on
from release.data.datasets.actions import read_report
from release.data.datasets.models import Version
from release.data.datasets.permissions import (
    check_steward,
    check_trusted,
    dataset_named,
    is_steward_of,
    visible_datasets,
)
from release.exits.exact import actions, files, list_files, serving
from release.exits.exact.forms import DeclarationForm, ExactQueryForm, HeldFileForm, RowsForm
from release.exits.exact.models import Declaration
from release.exits.exact.permissions import access_to, check_may_revoke, visible_declarations
from release.exits.publications.downloads import Rows
from release.exits.queries import headings
from release.ledger.models import Population


@admit(Role.STEWARD)
def propose(request: UserRequest, slug: str) -> HttpResponse:
    dataset = dataset_named(request.user, slug)
    check_steward(request.user, dataset)
    form = bind(request, DeclarationForm, schema=dataset.schema)
    if form.is_valid():
        with refusals_on(form):
            declaration = actions.propose(actor=request.user, dataset=dataset, **form.cleaned_data)
            return redirect("declaration", declaration.id)
    intro = _(
        "Once two approvers agree, the columns that you tick are served as they are, free of the budget. "
        "This holds for the current version alone."
    )
    return form_page(
        request,
        form,
        title=_("Propose exact sharing"),
        submit=_("Send for approval"),
        intro="" if dataset.schema.is_list else intro,
    )


@admit(LOGGED_IN)
def detail(request: UserRequest, id: UUID) -> HttpResponse:
    user = request.user
    declaration, form = get_object_or_404(visible_declarations(user), id=id), bind(request, ReasonForm)
    if form.is_valid():
        with refusals_on(form):
            if "revoke" in request.POST:
                actions.revoke(actor=user, declaration=declaration, **form.cleaned_data)
            else:
                decide = approvals.approve if "approve" in request.POST else approvals.reject
                decide(actor=user, approval=actions.decisions(declaration)[-1], **form.cleaned_data)
            return redirect("declaration", declaration.id)
    decisions = actions.decisions(declaration)
    context = {
        "declaration": declaration,
        "dataset": declaration.dataset,
        # Who among the staff decided is not for the public.
        "decisions": decisions if user.roles else [],
        "may_decide": passes(approvals.check_may_decide, user, decisions[-1]),
        "may_revoke": declaration.state in Declaration.OPEN and passes(check_may_revoke, user, declaration),
        "populations": Population.objects.exclude(confirmed_by=None),
        "form": form,
    }
    if context["may_decide"] and declaration.dataset.schema.is_list:
        context["report"] = read_report(actor=user, version=declaration.version)
        context["columns"] = [{"title": field.label} for field in declaration.dataset.schema.fields]
    return render(request, "exact/declaration.html", context)


@admit(Role.STEWARD, Role.APPROVER)
def list_file(request: UserRequest, id: UUID) -> HttpResponse:
    user = request.user
    version = get_object_or_404(Version, id=id, dataset__in=visible_datasets(user))
    check_trusted(user, version.dataset)
    if not (version.is_held and version.dataset.schema.is_list):
        return redirect("version", id)
    report, decisions = read_report(actor=user, version=version), list_files.decisions(version)
    is_asked = list_files.needs_approvers(version)
    form: Any = bind(request, ReasonForm)
    if not decisions and "without" not in request.POST:
        form = bind(request, HeldFileForm, offered=list(list_files.offered(version)), is_asked=is_asked)
    if form.is_valid():
        with refusals_on(form):
            if request.POST.keys().isdisjoint({"approve", "reject"}):
                list_files.send(actor=user, version=version, **form.cleaned_data)
                return redirect("version", id)
            decide = approvals.approve if "approve" in request.POST else approvals.reject
            approval = approvals.pending(list_files.FIRST, version)
            decide(actor=user, approval=approval, reason=form.cleaned_data["reason"])
            return redirect("version", id)
    context = {
        "version": version,
        "dataset": version.dataset,
        "report": report,
        "columns": [{"title": field.label} for field in version.schema.fields],
        "decisions": decisions,
        "is_steward": is_steward_of(user, version.dataset),
        "may_decide": decisions and passes(approvals.check_may_decide, user, decisions[-1]),
        "may_skip": not is_asked,
        "form": form,
    }
    return render(request, "exact/list_file.html", context)


@admit(LOGGED_IN)
def rows(request: UserRequest, slug: str) -> HttpResponseBase:
    dataset = dataset_named(request.user, slug)
    access = access_to(request.user, dataset)
    form = RowsForm(request.GET, access)
    context: dict[str, Any] = {"dataset": dataset, "form": form, "notes": serving.notes(access)}
    if form.is_valid():
        with refusals_on(form):
            if format := request.GET.get("format"):
                asked: dict[str, Any] = {"format": format, "titled": format != "parquet"}
                return streamed(*serving.download(access=access, filters=form.filters, **asked))
            table = serving.rows(access=access, filters=form.filters)
            context |= {
                "columns": [*map(dataset.schema.label, table.columns)],
                "page": page(request, Rows(table)),
            }
    return render(request, "exact/rows.html", context)


def answer_page(request: UserRequest, form: Any, question: serving.Question) -> HttpResponse:
    """Nothing is stored, so an export sends the same form again."""
    dataset, notes = question.access.declaration.dataset, serving.notes(question.access)
    exports = {
        f"{place}.{format}": (query, format)
        for place, query in enumerate(question.queries)
        for format in files.FORMATS
    }
    if export := exports.get(request.POST.get("export", "")):
        query, format = export
        (answer,) = serving.answer(serving.Question(question.access, [query]))
        table = headings.table(query, [row[:-2] for row in answer["rows"]], [gettext("Exact value")])
        notes = [*notes, say(query.title)]
        return attachment(*files.write(table, format, stem=dataset.slug, notes=notes, titled=True))
    charts = [
        headings.chart(query, answer["rows"]) | {"query": query}
        for query, answer in zip(question.queries, serving.answer(question), strict=True)
    ]
    return render(
        request, "exact/ask.html", {"dataset": dataset, "form": form, "notes": notes, "charts": charts}
    )


@admit(LOGGED_IN)
def ask(request: UserRequest, slug: str) -> HttpResponse:
    user, dataset = request.user, dataset_named(request.user, slug)
    access = access_to(user, dataset)
    form = bind(request, ExactQueryForm, access=access)
    if form.is_valid():
        with refusals_on(form):
            return answer_page(request, form, serving.question(actor=user, dataset=dataset, **form.asked))
    return render(
        request, "exact/ask.html", {"dataset": dataset, "form": form, "notes": serving.notes(access)}
    )
