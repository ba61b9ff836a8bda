"""Every model says what becomes of it in a restore, a deletion, the tidy and the reconciliation."""

from collections import Counter

import pytest
from django.apps import apps

from accounts.people.models import HeldRole
from gateway.journal.rules import Rule
from gateway.manifests import declared
from gateway.policies import Comparison, Exempt, Expiry, NoteKind, ReplayStep
from release.data.datasets.erasure import CopyEraser
from release.data.suppression.erasure import Eraser, erasers
from release.ledger.reconciling import ChargedResult

DUTIES = {
    "replay": (Rule, NoteKind, ReplayStep),
    "erasure": (Eraser, CopyEraser),
    "retention": (Expiry,),
    "reconciliation": (ChargedResult, Comparison),
}


def models_of(item):
    if isinstance(item, ChargedResult):
        return [item.unpaid.model]
    return item.models if hasattr(item, "models") else [item.model]


def faults(duty):
    served = {model for kind in DUTIES[duty] for item in declared(kind) for model in models_of(item)}
    answers = Counter(served)
    answers.update(model for each in declared(Exempt) if getattr(each, duty) for model in each.models)
    ours = (model for model in apps.get_models() if not model.__module__.startswith("django."))
    return {model._meta.label: answers[model] for model in ours if answers[model] != 1}


@pytest.mark.parametrize("duty", DUTIES)
def test_each_model_declares_it_or_has_one_reason_not_to(duty):
    """0 means that its app's manifest says nothing, and 2 that it says both. See `gateway/policies.py`."""
    assert faults(duty) == {}


def test_a_forgotten_rule_is_noticed():
    rules = declared(Rule)
    whole, rules[:] = rules[:], [rule for rule in rules if rule.model is not HeldRole]
    try:
        assert faults("replay") == {"people.HeldRole": 0}
    finally:
        rules[:] = whole


def test_what_datasets_are_made_from_is_erased_before_them():
    first = [eraser.models[0].__name__ for eraser in erasers()]
    assert first[:4] == ["Change", "BulkLookup", "Record", "Version"]
