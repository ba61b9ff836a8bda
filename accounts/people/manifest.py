from django.contrib.auth.signals import user_logged_in

from accounts.people import emails, names, policies, session_store
from accounts.people.models import Link, LoginFailures
from gateway.manifests import Receiver, tidying
from gateway.policies import lapsing

MANIFEST = [
    lapsing(LoginFailures, "forgotten_at"),
    emails.RESET_LETTER,
    lapsing(Link),
    Receiver(tidying, names.index_the_rest),
    Receiver(user_logged_in, session_store.note_login),
    *policies.POLICIES,
]
