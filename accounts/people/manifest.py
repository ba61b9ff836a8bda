from django.contrib.auth.signals import user_logged_in

from accounts.people import emails, login, names, policies, session_store
from gateway.manifests import Receiver, tidying

MANIFEST = [
    Receiver(tidying, login.forget_old_failures),
    emails.RESET_LETTER,
    Receiver(tidying, emails.forget_old_links),
    Receiver(tidying, names.index_the_rest),
    Receiver(user_logged_in, session_store.note_login),
    *policies.POLICIES,
]
