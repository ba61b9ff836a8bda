"""The pages on which staff keep the archives."""

from uuid import UUID

from django.db.models import Exists, OuterRef
from django.forms import Form
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _

from accounts.requests import UserRequest
from gateway.roles import Role
from gateway.translation import stored_problem
from gateway.web.access import admit
from gateway.web.files import attachment
from gateway.web.forms import bind, form_page, page, refusals_on, submitted, succeeded
from release.data.archives import compiling, feeding, forms, indexes, permits, reading, sheets, validation
from release.data.archives.models import Compilation, Permit, Record, Source
from release.data.archives.permissions import visible_feeds
from release.data.archives.sections import archive_named, section_named
from release.data.archives.tables import TABLES
from release.data.uploads import take_upload
from release.ledger import actions as ledger

SUGGESTED = 100
HELD_STEPS = {"confirm": feeding.confirm, "discard": feeding.discard}


@admit(Role.STEWARD)
def open_archive(request: UserRequest) -> HttpResponse:
    form = bind(request, forms.OpeningForm)
    if form.is_valid():
        with refusals_on(form):
            sent = dict(form.cleaned_data)
            opening = reading.open_archive(
                actor=request.user, archive=archive_named(sent.pop("archive")), **sent
            )
            return redirect("opened_archive", opening.reference)
    intro = _("The log will show that you opened it, and why.")
    return form_page(request, form, title=_("Open an archive"), submit=_("Open the archive"), intro=intro)


@admit(Role.STEWARD, uploads=True)
def send_file(request: UserRequest, name: str) -> HttpResponse:
    section, form = section_named(name), bind(request, forms.FileForm)
    if form.is_valid():
        with refusals_on(form):
            sent = dict(form.cleaned_data)
            feed = feeding.send_file(actor=request.user, section=section, upload=take_upload(sent), **sent)
            return redirect("archive_feed", feed.id)
    in_use = Exists(Record.objects.filter(source=OuterRef("id")))
    lists = Source.objects.filter(in_use, partner=None).order_by("-id")[:SUGGESTED]
    context = {"section": section, "form": form, "columns": validation.columns_of(section), "lists": lists}
    return render(request, "archives/send.html", context)


@admit(Role.STEWARD)
def template(request: UserRequest, name: str) -> HttpResponse:
    kind = request.GET.get("format", "xlsx")
    if kind not in sheets.FORMATS:
        raise Http404
    section = section_named(name)
    return attachment(sheets.template(section, kind), f"{section.full_title}.{kind}")


@admit(Role.STEWARD)
def feeds(request: UserRequest) -> HttpResponse:
    return render(request, "archives/feeds.html", {"page": page(request, visible_feeds(request.user))})


@admit(Role.STEWARD)
def feed(request: UserRequest, id: UUID) -> HttpResponse:
    found = get_object_or_404(visible_feeds(request.user), id=id)
    form = bind(request, Form)
    if form.is_valid():
        with refusals_on(form):
            if step := HELD_STEPS.get(request.POST.get("step", "")):
                step(actor=request.user, feed=found)
                return redirect("archive_feed", id)
            return redirect("archive_feed", feeding.remove_list(actor=request.user, feed=found).id)
    context = {"feed": found, "problem": stored_problem(found.problem), "form": form}
    return render(request, "archives/feed.html", context)


@admit(*permits.OVERSEERS)
def feeders(request: UserRequest) -> HttpResponse:
    listed = page(request, Permit.objects.select_related("partner"))
    context = {"page": listed, "is_steward": Role.STEWARD in request.user.roles}
    return render(request, "archives/feeders.html", context)


@admit(Role.STEWARD)
def new_feeder(request: UserRequest) -> HttpResponse:
    form = bind(request, forms.ProposalForm)
    if submitted(form, permits.propose, actor=request.user):
        return redirect("archive_feeders")
    intro = _("An approver decides. These sections then replace any that the system feeds now.")
    title = _("Let a system feed the archives")
    return form_page(request, form, title=title, submit=_("Send for approval"), intro=intro)


@admit(*permits.OVERSEERS)
def end_feeder(request: UserRequest, id: UUID) -> HttpResponse:
    permit, form = get_object_or_404(Permit, id=id), bind(request, forms.EndingForm)
    if Role.STEWARD not in request.user.roles:
        del form.fields["remove_records"]
    if submitted(form, permits.end, actor=request.user, permit=permit):
        return redirect("archive_feeders")
    intro = _("The system can then feed nothing. What it has fed stays unless a steward removes it.")
    confirm = _("The system will feed nothing more, and removed records cannot be brought back. End it?")
    name = permit.partner.name
    return form_page(request, form, title=name, submit=_("End the leave"), intro=intro, confirm=confirm)


@admit(Role.STEWARD)
def weights(request: UserRequest, name: str) -> HttpResponse:
    archive = archive_named(name)
    form = bind(request, forms.WeightsForm, archive=archive, initial=indexes.weights_of(archive))
    if form.is_valid():
        with refusals_on(form):
            indexes.set_weights(actor=request.user, archive=archive, weights=form.cleaned_data)
            return succeeded(request, _("The weights are set."), "archive_formula", name)
    intro = _(
        "Only their proportions matter. Every index and trend follows at once, and the change is logged."
    )
    return form_page(request, form, title=archive.index_title, submit=_("Set the weights"), intro=intro)


@admit(Role.STEWARD)
def datasets(request: UserRequest) -> HttpResponse:
    form = bind(request, forms.CompilationForm)
    if form.is_valid():
        with refusals_on(form):
            sent = dict(form.cleaned_data)
            made = compiling.request(actor=request.user, table=TABLES[sent.pop("table")], **sent)
            return redirect("archive_compilation", made.id)
    context = {
        "form": form,
        "page": page(request, Compilation.objects.select_related("dataset", "version")),
        "populations": ledger.known_populations().order_by("slug")[:SUGGESTED],
    }
    return render(request, "archives/datasets.html", context)


@admit(Role.STEWARD)
def compilation(request: UserRequest, id: UUID) -> HttpResponse:
    made = get_object_or_404(Compilation.objects.select_related("dataset", "version"), id=id)
    problem = stored_problem(made.version.problem if made.version else made.problem)
    return render(request, "archives/compilation.html", {"made": made, "problem": problem})
