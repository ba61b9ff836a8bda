from accounts.home.sections import Section
from accounts.people import login
from accounts.registration import personal_details, sections, verification
from gateway.manifests import Receiver

MANIFEST = [
    verification.IDENTITY,
    verification.CONFIRMATION,
    *personal_details.KINDS,
    Receiver(login.logged_in, verification.ask_for_newcomer),
    Section(30, "registration/identity_section.html", sections.identity_section),
]
