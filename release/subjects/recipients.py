"""A grant's holder as a subject would know them: not by a login name."""

from accounts.organizations.permissions import organizations_of
from release.grants.models import Grant


def name_of(grant: Grant) -> str:
    return grant.holder.name or str(grant.holder)


def organization_of(grant: Grant) -> str:
    if grant.partner:
        return grant.partner.organization.name
    return ", ".join(sorted(each.full_name for each in organizations_of(grant.user))) if grant.user else ""
