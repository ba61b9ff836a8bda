"""The inbox, and a request's page."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions, amendments, levels, permissions, timeline
from accounts.approvals import actions as approvals
from accounts.approvals.forms import HandOverForm, NoteForm, ReasonForm
from accounts.approvals.models import Approval
from accounts.people.models import User
from accounts.requests import UserRequest
from gateway.errors import passes
from gateway.roles import Role
from gateway.web.access import LOGGED_IN, admit
from gateway.web.forms import bind, form_page, page, refusals_on, submitted, succeeded

DECISIONS = {"approve": actions.approve, "return": actions.send_back, "reject": actions.reject}


def needing_attention(user: User) -> dict[str, Any] | None:
    """For the home page. Grants have a section of their own there."""
    returned = permissions.requested_by(user).filter(awaits_changes=True).exclude(kind_name="grant")[:5]
    vacant = permissions.vacancies(user).count()
    return {"returned": returned, "vacant": vacant} if returned or vacant else None


@admit(LOGGED_IN)
def queue(request: UserRequest) -> HttpResponse:
    user = request.user
    if not passes(permissions.check_has_inbox, user):
        return redirect("my_requests")
    context = {"awaiting": page(request, actions.awaiting(user)), "decided": permissions.lately_decided(user)}
    return render(request, "approvals/queue.html", context)


@admit(LOGGED_IN)
def mine(request: UserRequest) -> HttpResponse:
    return render(
        request, "approvals/mine.html", {"requests": page(request, permissions.requested_by(request.user))}
    )


@admit(LOGGED_IN)
def vacant(request: UserRequest) -> HttpResponse:
    context = {
        "levels": page(request, permissions.vacancies(request.user)),
        "may_hand_over": Role.SECURITY in request.user.roles,
    }
    return render(request, "approvals/vacant.html", context)


@admit(Role.SECURITY)
def hand_over(request: UserRequest, id: UUID) -> HttpResponse:
    level = get_object_or_404(permissions.vacancies(request.user), approval=id)
    form = bind(request, HandOverForm)
    if submitted(form, levels.hand_over, actor=request.user, approval=level.approval):
        return succeeded(
            request, _("One more of the department's approvers now decides that level."), "vacant_levels"
        )
    intro = f"{level.approval.kind.title} · {level.approval.headline} · {level}"
    return form_page(
        request, form, title=_("Hand over to the department"), submit=_("Hand over"), intro=intro
    )


def _act(request: UserRequest, approval: Approval, reason: str) -> HttpResponse:
    if "withdraw" in request.POST:
        amendments.give_up(actor=request.user, approval=approval)
        return redirect("approval", approval.id)
    decide = next((act for button, act in DECISIONS.items() if button in request.POST), actions.reject)
    decide(actor=request.user, approval=approval, reason=reason)
    if approval.state == Approval.State.PENDING:
        messages.success(
            request, _("Approved at your level. It now waits for: %(name)s.") % {"name": approval.level}
        )
    else:
        messages.success(request, f"{approval.get_state_display()}: {approval.headline}")
    return redirect("approvals")


@admit(LOGGED_IN)
def detail(request: UserRequest, id: UUID) -> HttpResponse:
    user, visible = request.user, permissions.visible(request.user)
    approval = get_object_or_404(visible, id=id)
    kind = approval.kind
    if kind.page and (kind.role in user.roles or permissions.is_requester(user, approval)):
        return redirect(kind.page, approval.target_id)
    later = visible.filter(case=approval.case, revision__gt=approval.revision).last()
    # A decision that was meant for this revision must not apply to a later one.
    if later and request.method != "POST":
        return redirect("approval", later.id)
    form = bind(request, ReasonForm)
    if form.is_valid():
        with refusals_on(form):
            return _act(request, approval, form.cleaned_data["reason"])
        approval.refresh_from_db()
    own = passes(amendments.changes_here, user, approval)
    may_decide = passes(actions.check_may_decide, user, approval)
    context = {
        "approval": approval,
        "facts": actions.read_facts(actor=user, approval=approval),
        "entries": timeline.of_approval(user, approval),
        "may_decide": may_decide,
        "principal": may_decide and actions.check_may_decide(user, approval),
        "may_return": passes(actions.check_can_return, approval),
        "may_amend": own and passes(amendments.check_can_change, approval),
        "may_withdraw": own and passes(amendments.check_can_give_up, approval),
        "form": form,
    }
    return render(request, "approvals/detail.html", context)


@admit(LOGGED_IN)
def amend(request: UserRequest, id: UUID) -> HttpResponse:
    approval = get_object_or_404(permissions.visible(request.user), id=id)
    changes = amendments.changes_here(request.user, approval)
    amendments.check_can_change(approval)
    target = get_object_or_404(approval.kind.model, pk=approval.target_id)
    form = bind(request, changes.form, initial=changes.initial(target))
    form.fields.update(NoteForm().fields)
    if form.is_valid():
        terms = dict(form.cleaned_data)
        with refusals_on(form):
            sent = amendments.amend(
                actor=request.user, approval=approval, note=terms.pop("note"), terms=terms
            )
            return redirect("approval", sent.id)
    return render(request, "approvals/amend.html", {"approval": approval, "form": form})


def awaiting_section(user: User) -> dict[str, Any] | None:
    awaiting = approvals.awaiting(user)
    count = awaiting.count()
    if not count and user.roles.isdisjoint([Role.ADMIN, Role.SECURITY, Role.APPROVER]):
        return None
    return {"awaiting": awaiting[:8], "count": count}
