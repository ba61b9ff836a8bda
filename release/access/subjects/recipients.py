"""A grant's holder as a subject would know them: not by a login name."""

from accounts.organizations.permissions import organizations_of
from release.access.grants.models import Grant
from release.access.grants.permissions import applicant


def name_of(grant: Grant) -> str:
    return grant.holder.name or str(grant.holder)


def organization_of(grant: Grant) -> str:
    if grant.partner:
        return grant.partner.organization.name
    if grant.user is None:
        return ""
    # A person of several organizations asks for one of them. In their own name, all of them say who they are.
    place = getattr(applicant(grant), "acting_for", None)
    return ", ".join(sorted(each.full_name for each in ([place] if place else organizations_of(grant.user))))
