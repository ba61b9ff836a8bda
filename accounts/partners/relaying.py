"""An exchange platform's calls for the departments behind it."""

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway import identifiers
from gateway.errors import Forbidden, blaming
from gateway.messages import Message


def on_behalf_of(caller: User | Partner, credit_code: str, *, field: str) -> Partner:
    if not (isinstance(caller, Partner) and caller.is_platform):
        message = Message("Only a confirmed exchange platform can name an end department.")
        raise Forbidden("not_a_platform", message, field=field)
    with blaming(field):
        return caller.relaying_for(identifiers.credit_code(credit_code))
