import json
from itertools import count

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from accounts.requests import UserRequest
from gateway.roles import Role
from gateway.web.access import admit
from gateway.web.forms import refusals_on, succeeded
from release.data.datasets.models import Dataset, Version
from release.data.datasets.permissions import dataset_named
from release.data.drafts.code_lists import on_offer
from release.data.drafts.columns import Column
from release.data.drafts.forms import link_targets
from release.data.revisions import actions
from release.data.revisions.forms import NewColumnForm, RevisedColumnForm, RevisionForm, column_of
from release.tables.limits import MAX_COLUMNS
from release.tables.revising import may_drop

SENT = _("An approver has been asked. A file that is held will be imported once the revision is applied.")


def _new_columns(request: UserRequest) -> list[tuple[int, Column]]:
    """The page carries them from one press of a button to the next, each under its number."""
    found = []
    for number in range(MAX_COLUMNS):
        if f"new{number}-name" in request.POST and request.POST.get("remove") != str(number):
            form = NewColumnForm(request.POST, prefix=f"new{number}")
            if form.is_valid() and form.cleaned_data["name"]:
                found.append((number, Column(**form.cleaned_data)))
    return found


def _rows(request: UserRequest, dataset: Dataset, added: list[tuple[int, Column]]) -> list[RevisedColumnForm]:
    posted, schema, lists = request.POST or None, dataset.schema, on_offer()
    targets = [each for each in link_targets(request.user) if not each[0].startswith(f"{dataset.slug}.")]
    settled = {schema.unit, *(name for link in schema.links for name in link.columns)}
    columns = [*map(column_of, schema.in_file), *(column for _number, column in added)]
    return [
        *(
            RevisedColumnForm(
                posted,
                columns[place],
                place,
                [] if field.name in settled else targets,
                lists,
                columns,
                field,
                may_drop(schema, field),
            )
            for place, field in enumerate(schema.in_file)
        ),
        *(
            RevisedColumnForm(posted, column, MAX_COLUMNS + number, targets, lists, columns)
            for number, column in added
        ),
    ]


@admit(Role.STEWARD)
def revise(request: UserRequest, slug: str) -> HttpResponse:
    dataset = dataset_named(request.user, slug)
    actions.check_may_revise(request.user, dataset)
    added = _new_columns(request)
    rows, form = _rows(request, dataset, added), RevisionForm(request.POST or None, dataset.schema)
    if "add" in request.POST or "remove" in request.POST:
        for part in (form, *rows):  # Nothing is wrong yet: they have not finished.
            part.errors.clear()
    elif all([part.is_valid() for part in (form, *rows)]):  # noqa: C419
        with refusals_on(form):
            schema = json.dumps(form.descriptor(dataset.descriptor, rows)).encode()
            approval = actions.propose(
                actor=request.user, dataset=dataset, schema=schema, reason=form.cleaned_data["reason"]
            )
            return succeeded(request, SENT, "approval", approval.id)
    numbers = [number for number, _column in added]
    context = {
        "dataset": dataset,
        "form": form,
        "columns": [row.column for row in rows],
        "rows": [row for row in rows if row.known and row.offered],
        "added": zip(numbers, (row for row in rows if not row.known), strict=True),
        "adding": NewColumnForm(prefix=f"new{next(n for n in count() if n not in numbers)}"),
        "wrong": [row for row in rows if row.errors],
        "held": [
            version for version in dataset.versions.filter(state=Version.State.PREVIEW) if version.is_held
        ],
        "waiting": actions.waiting(dataset),
    }
    return render(request, "revisions/revise.html", context)
