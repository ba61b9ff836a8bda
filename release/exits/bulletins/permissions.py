from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.errors import Conflict
from gateway.messages import Message
from release.data.datasets.permissions import check_steward
from release.exits.publications.models import Publication
from release.exits.queries import uses
from release.exits.queries.tables import Rights


def check_may_read(actor: User | Partner, publication: Publication) -> None:
    """Their grants must cover every table of it."""
    uses.check(Rights(actor), publication.reads)


def check_may_rerun(actor: User | Partner, publication: Publication) -> None:
    check_steward(actor, publication.dataset)
    if not publication.is_bulletin:
        raise Conflict("not_a_bulletin", Message("Only a bulletin can be run again for another year."))
