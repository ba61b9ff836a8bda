"""What a package tells the approval engine about its requests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django import forms
from django.db import models

from gateway import manifests

# What the decider needs to know, as label and value.
Facts = list[tuple[Any, Any]]


@dataclass(frozen=True, kw_only=True)
class Changes:
    """How a request is returned and changed. Each function gets who acts and the locked target."""

    returned: Callable[[Any, Any, str], None] = lambda actor, target, reason: None
    # The URL name of the kind's own page for changes, which submits the target again itself.
    page: str = ""
    # Without one, the engine draws `form` from `initial`, and gives `apply` its cleaned data as keywords.
    form: type[forms.Form] = forms.Form
    initial: Callable[[Any], dict[str, Any]] = lambda target: {}
    apply: Callable[..., None] = lambda actor, target: None
    withdrawn: Callable[[Any, Any], None] = lambda actor, target: None


@dataclass(frozen=True, kw_only=True)
class Kind:
    """`approve` and `reject` get the decider and the locked target, inside the decision's transaction.

    `approve` runs after the last level only, and `reject` at whichever level refuses.
    """

    name: str
    title: Any
    # The last level is decided by a staff `role`, or by holders of `org_role` in the request's organization.
    role: Any = ""
    org_role: str = ""
    model: type[models.Model]
    approve: Callable[[Any, Any], None] = lambda actor, target: None
    reject: Callable[[Any, Any, str], None] = lambda actor, target, reason: None
    advice: Any = ""
    facts: Callable[[Any], Facts] = lambda target: []
    # Set where the facts can change later, so that a closed request shows those on which it was decided.
    # They are kept for good, so never for facts that a subject may have erased.
    keeps_facts: bool = False
    # What has become of it, shown after the kept facts.
    since: Callable[[Any], Facts] = lambda target: []
    # An approval's summary in the reader's language, where the stored one is not fit for a page.
    headline: Callable[[Any], str] = lambda approval: approval.summary
    # The URL name of the target's own page, if the decision is taken there.
    page: str = ""
    # None for a request that can only be approved or rejected as it stands. One that is addressed to an
    # organization can at least be sent in again with a note.
    changes: Changes | None = None
    # Called when it first waits at a level of the department's, and perhaps again.
    arrived: Callable[[Any], None] = lambda target: None
    # Its decider sees true rows, so only staff may read their reason.
    confidential: bool = False
    # Makes it the second of two approvals. The engine asks for it when that kind is approved, and nobody who
    # had a part in the first may decide it.
    follows: "Kind | None" = None
    # Its target, given that of the first approval. None where one approval is enough.
    target_from: Callable[[Any], Any] = lambda target: target

    def __post_init__(self) -> None:
        if self.org_role and not self.role and self.changes is None:
            object.__setattr__(self, "changes", Changes())

    @property
    def second(self) -> "Kind | None":
        return next((kind for kind in KINDS.values() if kind.follows is self), None)

    @property
    def names(self) -> list[str]:
        """Its own, and that of its second approval."""
        return [kind.name for kind in (self, self.second) if kind]


@dataclass(frozen=True, kw_only=True)
class Traits:
    """What a chain matches on. An unknown grade, and the ε of exact data, meet every threshold."""

    grade: str | None = None
    epsilon: Decimal | None = None
    # Whose organization approves it, if not the requester's: the system that staff apply for.
    applicant: Any = None
    # The organization that it must go through, whichever the requester acts for.
    organization: Any = None
    # Whether its last level takes more than its terms to judge, and so cannot be left to a stand-in.
    in_person: bool = False


@dataclass(frozen=True, kw_only=True)
class Topic:
    """Kinds that share their chains, so that asking another way for the same thing meets the same levels.

    A kind outside every topic has one level, and nobody but the holders of its role reads its facts.
    """

    name: str
    title: Any
    kinds: Sequence[str]
    # From the lowest to the highest, as value and label. Empty where a request has no grade.
    grades: Sequence[tuple[str, Any]] = ()
    has_epsilon: bool = False
    has_subtypes: bool = False
    traits: Callable[[Any], Traits] = lambda target: Traits()
    # What was asked, with nothing computed from true rows. By default, the kind's facts.
    terms: Callable[[Any], Facts] | None = None


KINDS = manifests.by_name(Kind)
TOPICS = manifests.by_name(Topic)


def topic_of(kind: Kind) -> Topic | None:
    return next((topic for topic in TOPICS.values() if kind.name in topic.kinds), None)
