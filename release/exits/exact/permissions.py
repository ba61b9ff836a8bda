"""Who sees a declaration, and how much of its data each caller may read."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl
from django.db.models import Q, QuerySet

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.errors import Conflict, Forbidden
from gateway.messages import Message
from gateway.prepared import Prepared
from gateway.roles import Role
from release.access.grants import scope
from release.access.grants.models import Grant
from release.access.grants.permissions import in_force
from release.access.listings.terms import check_shared
from release.data.datasets.models import Dataset
from release.data.datasets.permissions import is_known, is_trusted_with
from release.exits.exact.models import Declaration, Ground


def visible_declarations(actor: User | Partner) -> QuerySet[Declaration]:
    """One that was never agreed to is for staff alone."""
    declarations = Declaration.objects.select_related("version__dataset")
    if not is_known(actor):
        return declarations.none()
    if actor.roles & {Role.APPROVER, Role.AUDITOR, Role.SECURITY}:
        return declarations
    agreed = Q(approval__isnull=False)
    return declarations.filter(
        agreed | Q(version__dataset__steward=actor) if Role.STEWARD in actor.roles else agreed
    )


def check_may_revoke(actor: User | Partner, declaration: Declaration) -> None:
    if Role.SECURITY not in actor.roles and not is_trusted_with(actor, declaration.dataset):
        raise Forbidden("forbidden", Message("This declaration is not yours to revoke."))


def in_region(table: pl.DataFrame, grant: Grant) -> pl.Series:
    if not grant.region_column:
        return pl.repeat(True, table.height, eager=True)
    return table[grant.region_column].cast(pl.String).is_in(grant.regions).fill_null(False)


def in_regions(table: pl.DataFrame, grants: Sequence[Grant]) -> pl.DataFrame:
    if not (grants and all(grant.region_column for grant in grants)):
        return table
    return table.filter(pl.any_horizontal(pl.lit(in_region(table, grant)) for grant in grants))


@dataclass(frozen=True)
class Access:
    """`grants` is empty for a reader who needs none. Otherwise each of them covers all of `columns`."""

    reader: User | Partner
    declaration: Declaration
    columns: list[str]
    grants: list[Grant]

    @property
    def regions(self) -> list[str]:
        """Empty where it covers all rows."""
        if not all(grant.region_column for grant in self.grants):
            return []
        return list(dict.fromkeys(region for grant in self.grants for region in grant.regions))

    def narrow(self, table: pl.DataFrame) -> pl.DataFrame:
        return in_regions(table, self.grants)


_in_force_for = Prepared(
    Declaration,
    lambda id: Declaration.objects.filter(version=id, state=Declaration.State.ACTIVE),
    related=["version__dataset", "approval"],
)


def declaration_in_force(dataset: Dataset) -> Declaration:
    if dataset.current_id and (found := _in_force_for(dataset.current_id)):
        return found[0]
    raise Conflict("not_declared", Message("This version is not declared public or non-personal."))


def _grants(actor: User | Partner, declaration: Declaration) -> list[Grant]:
    dataset = declaration.dataset
    if is_trusted_with(actor, dataset):
        return []
    check_shared(dataset)
    if declaration.ground == Ground.PUBLIC:
        return []
    # Rows picked by a column that is not declared would give that column away.
    usable = in_force(actor).filter(
        dataset=dataset, kind=Grant.Kind.SHARE, region_column__in=["", *declaration.columns]
    )
    if grants := list(usable):
        return grants
    raise Forbidden("no_grant", Message("This needs a grant in force on the dataset. Apply for one."))


def access_to(actor: User | Partner, dataset: Dataset) -> Access:
    """To as many columns as one grant covers. The caller has found `dataset` visible."""
    declaration = declaration_in_force(dataset)
    grants, declared = _grants(actor, declaration), declaration.columns
    covered = {
        grant: [name for name in declared if name in (*(grant.columns or declared), grant.region_column)]
        for grant in grants
    }
    if not (columns := max(covered.values(), key=len, default=declared)):
        raise Forbidden("outside_grant", Message("No grant of yours covers these declared columns."))
    return Access(actor, declaration, columns, [grant for grant in grants if covered[grant] == columns])


def access_for(actor: User | Partner, declaration: Declaration, uses: list[scope.Use]) -> Access:
    """For a question. As with a private one, it must itself keep to a grant's columns and region."""
    columns = list(dict.fromkeys(name for use in uses for name in use.columns))
    if undeclared := [name for name in columns if name not in declaration.columns]:
        message = Message(
            "Column “%(name)s” is not declared, so it is not served exactly.",
            name=declaration.version.schema.label(undeclared[0]),
        )
        raise Forbidden("column_not_declared", message)
    if not (grants := _grants(actor, declaration)):
        return Access(actor, declaration, columns, [])
    fitting = [grant for grant in grants if scope.covers(grant, uses)]
    if not fitting:
        message = Message("No grant of yours covers this. Keep to its columns, and filter by its region.")
        raise Forbidden("outside_grant", message)
    return Access(actor, declaration, columns, fitting[:1])
