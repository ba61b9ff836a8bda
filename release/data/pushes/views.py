from typing import Any
from uuid import UUID

from django import forms
from django.db.models import Exists, OuterRef, Q, Subquery
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _

from accounts.people.models import User
from accounts.requests import UserRequest
from gateway.errors import passes
from gateway.roles import Role
from gateway.translation import stored_problem
from gateway.web.access import admit
from gateway.web.forms import bind, form_page, page, refusals_flashed, refusals_on
from release.data.archives.sections import SECTIONS
from release.data.datasets.models import Dataset
from release.data.pushes import permits
from release.data.pushes.models import Push, PushPermit
from release.data.registries.models import CredentialType
from release.data.sources.models import Into


class ProposalForm(forms.Form):
    client_id = forms.ChoiceField(
        label=_("Partner system"),
        help_text=_("If it is not listed, have an administrator add it as a system that only pushes."),
    )
    target = forms.ChoiceField(label=_("What it feeds"))
    name = forms.CharField(
        label=_("Name of the list"),
        help_text=_("For the archives only. Left blank, it is the system's name."),
        max_length=60,
        required=False,
    )

    def __init__(self, *args: Any, steward: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        own = Dataset.objects.filter(steward=steward).exclude(current=None)
        targets = {
            Into.DATASET: [(each.slug, each.title) for each in own],
            Into.REGISTRY: [(each.slug, str(each)) for each in CredentialType.objects.all()],
            Into.ARCHIVE: [(name, str(each.full_title)) for name, each in SECTIONS.items()],
        }
        offered: dict[str, list[tuple[Any, Any]]] = {
            "client_id": [(each.client_id, f"{each} · {each.organization}") for each in permits.pushers()],
            "target": [
                (into.label, [(f"{into}/{slug}", title) for slug, title in named])
                for into, named in targets.items()
            ],
        }
        for name, listed in offered.items():
            self.fields[name].choices = [("", "—"), *listed]  # type: ignore[attr-defined]


def home_section(user: User) -> dict[str, Any] | None:
    if Role.STEWARD not in user.roles:
        return None
    pushes = Push.objects.filter(permit=OuterRef("id"))
    own = permits.listed().filter(steward=user, state=PushPermit.State.ACTIVE)
    troubled = own.alias(last=Subquery(pushes.values("state")[:1])).filter(
        Q(last=Push.State.FAILED) | Exists(pushes.filter(state=Push.State.HELD))
    )
    return {"permits": troubled} if troubled else None


@admit(*permits.OVERSEERS)
def index(request: UserRequest) -> HttpResponse:
    return render(request, "pushes/index.html", {"page": page(request, permits.listed())})


@admit(Role.STEWARD)
def new(request: UserRequest) -> HttpResponse:
    form = bind(request, ProposalForm, steward=request.user, initial={"target": request.GET.get("target")})
    if form.is_valid():
        with refusals_on(form):
            sent = dict(form.cleaned_data)
            sent["into"], sent["target"] = sent["target"].split("/")
            return redirect("push_permit", permits.propose(actor=request.user, **sent).id)
    intro = _("An approver decides. The system can then send rows to this one place, and read nothing.")
    return form_page(request, form, title=permits.PUSHING.title, submit=_("Send for approval"), intro=intro)


@admit(*permits.OVERSEERS)
def detail(request: UserRequest, id: UUID) -> HttpResponse:
    permit = get_object_or_404(permits.listed(), id=id)
    if request.method == "POST":
        with refusals_flashed(request):
            permits.end(actor=request.user, permit=permit)
        return redirect("push_permit", id)
    context: dict[str, Any] = {"permit": permit, "fed": permit.fed}
    if passes(permit.fed.check, request.user):
        listed = page(request, permits.pushes_of(request.user, permit))
        rows = [(push, stored_problem(push.problem)) for push in listed]
        context |= {"page": listed, "pushes": rows, "is_steward": True}
    return render(request, "pushes/permit.html", context)
