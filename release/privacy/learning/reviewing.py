"""A model beside one trained without noise: how accurate, and what attacks get. Not private.

The release learnt from everyone, so the attacks need a rehearsal: the same plan, run on four fifths of the
people. Its model is measured and dropped.
"""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gateway.messages import Message
from release.privacy.accountant import Accountant
from release.privacy.comparison import report
from release.privacy.evidence import cells
from release.privacy.evidence.risk import BROAD_ONLY, CLEAR, LARGE, LEAKS, LEVELS, MAY_LEAK, MIN_PEOPLE
from release.privacy.learning import attacks, convex, losses, training
from release.privacy.learning.attacks import Outcome
from release.privacy.learning.examples import Examples, examples
from release.privacy.learning.model import LINEAR, Model, by_class, from_document, score_count
from release.privacy.learning.training import ModelPlan
from release.privacy.method import Quality
from release.privacy.wording import percent
from release.tables.progress import unreported
from release.tables.schema import Role

_MAX_TARGETS = 3000
_MAX_INVERTED = 30
_MAX_GUESSES = 100
# The share that a model keeps of what the one without noise gains over a constant guess.
_GOOD = 0.8
_FAIR = 0.4
_LEAST_GAIN = 0.01
# This draw only splits people and protects nobody. Fixed, it measures every model of a table alike.
_SPLIT = 0x5A17


def without_noise(table: pl.DataFrame, plan: ModelPlan) -> Model:
    """The same features with no noise, clipping or limit on rows, at scikit-learn's default penalty."""
    data, scale = examples(table, plan.encoding, plan.label), None
    if plan.method == LINEAR:
        scale = float(data.targets.mean()), float(data.targets.std()) or 1.0
        data = data.standardized(*scale)
    name = losses.SMOOTH_HINGE if plan.options["loss"] == losses.HINGE else plan.options["loss"]
    zeros = np.zeros((plan.encoding.width, score_count(plan.label)))
    at = convex.objective(data, losses.loss(name, zeros.shape[1]), 1, zeros)
    weights = convex.approach(at, zeros.size, tolerance=1e-4 * len(data.targets), rounds=200)
    return training.assemble(plan, weights.reshape(zeros.shape), zeros[0], scale)


def accuracy(model: Model, data: Examples) -> float:
    """The share of rows classified rightly or, for a number, the share of its variance explained."""
    scores = attacks.scores_of(model, data)
    if model.method != LINEAR:
        return float((by_class(scores).argmax(axis=1) == data.targets).mean())
    variance = data.targets.var()
    return float(1 - ((scores[:, 0] - data.targets) ** 2).mean() / variance) if variance > 1e-20 else 0.0


def constant_accuracy(plan: ModelPlan, data: Examples) -> float:
    return 0.0 if plan.method == LINEAR else float(np.bincount(data.targets).max() / len(data.targets))


def review(true: pl.DataFrame, document: dict[str, Any], plan: ModelPlan) -> dict[str, Any]:
    labelled = true.filter(true[plan.label.name].is_not_null())
    person = cells.people(labelled, plan.schema.unit)
    people = int(person.max(initial=-1)) + 1
    if people < MIN_PEOPLE:
        few = Message(
            "A model cannot be measured on fewer than %(least)s people with a label.", least=MIN_PEOPLE
        )
        return report(Quality.UNKNOWN, [few], true.height)
    place = np.random.default_rng(_SPLIT).permutation(people)[person]
    inside = place >= people // 5
    taught, held = labelled.filter(inside), examples(labelled.filter(~inside), plan.encoding, plan.label)
    rehearsed = training.train(taught, plan, Accountant(plan.price), unreported)[0]
    plain = without_noise(taught, plan)
    figures = {
        "released": accuracy(from_document(document), held),
        "rehearsed": accuracy(rehearsed, held),
        "plain": accuracy(plain, held),
        "constant": constant_accuracy(plan, held),
    }
    quality, sentences = _judge(figures, plan)

    first_rows, count = np.unique(place, return_index=True)[1], min(people // 5, _MAX_TARGETS)
    chosen = np.append(first_rows[:count], first_rows[-count:])
    found = _attacks(rehearsed, plain, examples(labelled[chosen], plan.encoding, plan.label), inside[chosen])
    risk = max((each["level"] for each in found), key=LEVELS.index)
    advice, sentence = _verdict(quality, risk)
    return report(quality, sentences, true.height) | {
        "verdict": {"advice": advice, "sentence": sentence.to_json()},
        "metric": "r2" if plan.method == LINEAR else "accuracy",
        "accuracy": {name: round(value, 4) for name, value in figures.items()},
        "risk": risk,
        "attacked_people": count,
        "model_attacks": found,
    }


def _judge(figures: dict[str, float], plan: ModelPlan) -> tuple[Quality, list[Message]]:
    if plan.method == LINEAR:
        measured = Message(
            "The model explains %(released)s of the label's variance, and one without noise %(plain)s.",
            released=percent(figures["released"]),
            plain=percent(figures["plain"]),
        )
    else:
        measured = Message(
            "The model is right for %(released)s of the rows, one without noise for %(plain)s, and always "
            "guessing the commonest class for %(constant)s.",
            released=f"{figures['released']:.1%}",
            plain=f"{figures['plain']:.1%}",
            constant=f"{figures['constant']:.1%}",
        )
    gain, possible = (figures[name] - figures["constant"] for name in ("released", "plain"))
    if possible < _LEAST_GAIN:
        return Quality.POOR, [
            Message("Even without noise, these columns hardly predict the label."),
            measured,
        ]
    if gain >= _GOOD * possible:
        return Quality.GOOD, [Message("The model is nearly as accurate as one without noise."), measured]
    if gain >= _FAIR * possible:
        return Quality.FAIR, [Message("The model is of use, but clearly behind one without noise."), measured]
    return Quality.POOR, [Message("Noise has taken most of what the model could have learnt."), measured]


def _attacks(
    private: Model, plain: Model, people: Examples, members: NDArray[np.bool_]
) -> list[dict[str, Any]]:
    found = [
        _describe(
            "membership",
            Message("Membership inference"),
            Message(
                "Someone who knows a person's whole record says that they are in the data if it fits the "
                "model well."
            ),
            *(attacks.membership(model, people, members) for model in (private, plain)),
        )
    ]
    pairs = zip(private.encoding.columns, private.encoding.spans, strict=True)
    small = [(column.field, span) for column, span in pairs if column.width <= _MAX_GUESSES]
    secrets = [pair for pair in small if pair[0].role is Role.SENSITIVE] or small
    tried = [
        (*attacks.inversion(private, people, members, span), field, span)
        for field, span in secrets[:_MAX_INVERTED]
    ]
    if tried:
        outcome, commonest, field, span = max(tried, key=lambda each: each[0].success - each[1])
        explanation = Message(
            "Someone who knows the rest of a person's record uses the model to guess their “%(name)s”, the "
            "column that it helps most with. Without the model they are right for %(share)s.",
            name=field.label,
            share=percent(commonest),
        )
        rival = attacks.inversion(plain, people, members, span)[0]
        described = _describe("inversion", Message("Model inversion"), explanation, outcome, rival)
        found.append(described | {"column": field.name, "without_model": round(commonest, 4)})
    return found


def _describe(
    key: str, title: Message, explanation: Message, private: Outcome, plain: Outcome
) -> dict[str, Any]:
    low, high = private.advantage - private.margin, max(private.advantage, 0) + private.margin
    level = "high" if low > LARGE else "elevated" if low > CLEAR else "unknown" if high > LARGE else "low"
    sides = {
        name: {
            figure: round(getattr(outcome, figure), 4)
            for figure in ("success", "control", "advantage", "margin")
        }
        for name, outcome in (("private", private), ("plain", plain))
    }
    return {
        "key": key,
        "title": title.to_json(),
        "explanation": explanation.to_json(),
        "level": level,
        **sides,
    }


def _verdict(quality: Quality, risk: str) -> tuple[str, Message]:
    if risk == "high":
        return "reject", LEAKS
    if quality is Quality.POOR:
        return "reject", Message("Do not publish: the model predicts too poorly to be of use.")
    if risk == "elevated":
        return "caution", MAY_LEAK
    if quality is Quality.FAIR:
        return "caution", BROAD_ONLY
    if risk == "unknown":
        return "caution", Message("There are too few people to rule out a sizeable leak.")
    return "publish", Message("Fit to publish: the model is accurate, and no attack found a leak.")
