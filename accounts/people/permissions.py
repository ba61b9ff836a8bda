from accounts.people.models import User
from gateway.errors import Forbidden
from gateway.messages import Message
from gateway.roles import Role

ADMINISTRATORS = (Role.ADMIN, Role.SECURITY, Role.AUDITOR)


def check_other(actor: User, user: User) -> None:
    if actor == user:
        raise Forbidden("own_account", Message("You cannot do this to your own account."))
