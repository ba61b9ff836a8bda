from collections.abc import Iterable

from django import template
from django.utils.translation import gettext as _

from accounts.approvals.kinds import Facts
from release.access.listings.models import WORDING, Listing
from release.exits.catalogue.entries import entry_of
from release.exits.catalogue.wording import in_words, title_of

register = template.Library()
register.simple_tag(entry_of)

# An entry's page has these in its heading and its conditions of use.
SHOWN_APART = ("name", "abstract", "scope", "purpose", "legal_basis", "further_conditions")


def _facts(listing: Listing, names: Iterable[str]) -> Facts:
    facts: Facts = [(title_of(name), in_words(listing, name)) for name in names]
    facts += [(_("Publication date"), listing.published_on), (_("Takes effect from"), listing.effective_on)]
    return [(title, str(text)) for title, text in facts if text]


@register.filter
def whole_wording(listing: Listing) -> Facts:
    return _facts(listing, WORDING)


@register.filter
def particulars(listing: Listing) -> Facts:
    return _facts(listing, (name for name in WORDING if name not in SHOWN_APART))
