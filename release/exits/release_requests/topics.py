"""Single, standing and exact releases share their chains. The review of a result has none."""

from dataclasses import replace

from django.utils.translation import gettext_lazy as _

from accounts.approvals.kinds import Facts, Topic, Traits
from gateway.translation import say
from release.access.grants.permissions import authority_over, latest_approval
from release.access.grants.scope import grant_for
from release.access.grants.topics import cost_in_words, grade_in_words, of_highest_grade, traits_of
from release.access.listings.models import Grade
from release.exits.publications import labels, quotes
from release.exits.publications.models import Publication, use_of
from release.exits.series.models import Series


def _traits(asked: Publication | Series) -> Traits:
    """It is routed by what it would be charged, and through the organization that its grant went through."""
    if isinstance(asked, Publication):
        grant = asked.grant
    elif asked.genre:
        grant = None if asked.is_bulletin else authority_over(asked.holder, asked.dataset)
    else:
        grant = grant_for(asked.holder, asked.dataset, [use_of(asked.method_name, asked.options)])
    organization = grant and latest_approval(grant).organization
    epsilon = asked.price.epsilon or None
    found = [traits_of(each, epsilon, organization=organization) for each in asked.datasets]
    return replace(of_highest_grade(found), in_person=any(traits.in_person for traits in found))


def _terms(asked: Publication | Series) -> Facts:
    exact = quotes.OFFICIAL if asked.is_bulletin else quotes.NOT_PRIVATE
    grades = map(grade_in_words, asked.datasets)
    terms: Facts = [
        (_("Dataset"), ", ".join(each.title for each in asked.datasets)),
        (_("Data grade"), ", ".join(dict.fromkeys(str(word) for word in grades if word))),
        (_("Purpose"), asked.purpose),
        (_("Method"), say(asked.method.title)),
        (_("Privacy cost"), cost_in_words(asked.cost) if asked.epsilon else say(exact)),
        (_("Charge to the budget"), cost_in_words(asked.price) if asked.price != asked.cost else ""),
        *labels.options_in_words(asked.method, asked.dataset.schema_with_dropped, asked.options),
    ]
    if isinstance(asked, Series):
        return [*terms, (_("Repeat for each new version"), asked.get_pace_display())]
    return [*terms, (_("Recipient"), asked.recipient)]


RELEASES = Topic(
    name="publication",
    title=_("Requests for releases"),
    kinds=["publication", "extract", "official", "series"],
    grades=Grade.choices,
    has_epsilon=True,
    traits=_traits,
    terms=_terms,
)
