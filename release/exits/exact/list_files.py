"""A public list's file that is held. Its steward may drop its new columns, but only two approvers pass it."""

from collections.abc import Collection
from dataclasses import replace

from django.db import transaction
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Facts, Kind
from accounts.approvals.models import Approval
from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Invalid
from gateway.messages import Message
from gateway.roles import Role
from gateway.translation import say
from gateway.workflow import lock, require
from release.data.datasets import actions as datasets
from release.data.datasets.models import Version
from release.data.datasets.permissions import check_steward
from release.tables.descriptor import describe, parse_schema


def decisions(version: Version) -> list[Approval]:
    """Those since it was last sent, unless that has been withdrawn."""
    last = approvals.latest(version)
    if last is None or last.state == Approval.State.WITHDRAWN:
        return []
    return list(Approval.objects.filter(target_id=version.id, case=last.case))


def offered(version: Version) -> dict[str, str]:
    """The file's columns that the list could gain, each with its type."""
    return (version.report or {}).get("new_columns", {})


def needs_approvers(version: Version) -> bool:
    """Even with none of its new columns. That it has those is the last of its reasons."""
    return len(version.misfits) > bool(offered(version))


def _check_held(version: Version) -> None:
    is_waiting = version.is_held and version.dataset.schema.is_list
    require(is_waiting, Message("This is not a public list's file that has been read and is held."))


def _widen(version: Version, columns: Collection[str]) -> None:
    require(version.upload, Message("The dataset has changed since this file was read. Upload it again."))
    descriptor = version.dataset.descriptor
    added = [{"name": name, "type": type} for name, type in offered(version).items() if name in columns]
    widened = descriptor | {"fields": [*descriptor["fields"], *added]}
    version.needs_preview = False
    datasets.read_again(version, describe(parse_schema(widened)))


@transaction.atomic
def send(*, actor: User, version: Version, columns: Collection[str] = (), reason: str = "") -> Version:
    """The list gains `columns`. If there is nothing else to decide and it gains none, nobody is asked."""
    check_steward(actor, version.dataset)
    lock(version)
    _check_held(version)
    require(not decisions(version), Message("This file is with the approvers already."))
    if unknown := [name for name in columns if name not in offered(version)]:
        message = Message("The file has no new column “%(name)s” that could be added.", name=unknown[0])
        raise Invalid("invalid_columns", message, field="columns")
    if is_asked := bool(columns) or needs_approvers(version):
        approvals.check_reason(reason)
    log.record(actor, "declaration.file_sent", version.dataset, version=version.id, columns=list(columns))
    if offered(version):
        _widen(version, columns)
    if is_asked:
        approvals.submit(FIRST, version, requester=actor, summary=version.dataset.title, note=reason)
    return version


def _facts(version: Version) -> Facts:
    held_for = [(_("Why it is held"), say(reason)) for reason in version.misfits]
    return [(_("Public list"), version.dataset.title), *held_for]


def _serve(actor: User, version: Version) -> None:
    _check_held(version)
    datasets.put_in_use(actor, version)


FIRST = Kind(
    name="list_file",
    title=_("Pass a public list's new file (first of two)"),
    role=Role.APPROVER,
    model=Version,
    page="list_file",
    facts=_facts,
    approve=lambda actor, version: _check_held(version),
    reject=lambda actor, version, reason: datasets.close(actor, version, "version_discarded"),
)
SECOND = replace(
    FIRST,
    follows=FIRST,
    name="list_file_second",
    title=_("Pass a public list's new file (second of two)"),
    approve=_serve,
)
