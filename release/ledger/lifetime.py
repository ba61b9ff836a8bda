"""What a label says of all that its people have lost, by this release and every other."""

from collections.abc import Iterable
from decimal import Decimal

from django.utils import timezone

from gateway.messages import Message
from gateway.translation import say
from gateway.web.templatetags.portal import amount
from release.ledger.models import Population
from release.privacy.cost import plain


def figures(populations: Iterable[Population]) -> list[dict[str, str]]:
    """Read afresh, since the caller's copies may be older than its charge."""
    current = Population.objects.filter(id__in=[each.id for each in populations]).select_related("budget")
    return [
        {
            "population": population.slug,
            **population.budget.bound.to_json(),
            "limit": plain(population.budget.epsilon),
            "allowances": plain(population.allowed),
            "as_of": str(timezone.localdate()),
        }
        for population in current
    ]


def in_words(lifetime: dict[str, str]) -> str:
    sentence = Message(
        "By %(as_of)s, all answers and releases about “%(population)s” together had cost at most "
        "ε %(epsilon)s and δ %(delta)s, of a limit of ε %(limit)s.",
        **{name: lifetime[name] for name in ("as_of", "population", "epsilon", "limit")},
        delta=amount(Decimal(lifetime["delta"])),
    )
    if Decimal(lifetime["allowances"]):
        more = Message(
            "The limit includes ε %(allowed)s of yearly allowances.", allowed=lifetime["allowances"]
        )
        sentence = Message("%(first)s %(second)s", first=sentence, second=more)
    return say(sentence)
