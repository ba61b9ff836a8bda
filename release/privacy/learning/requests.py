"""What a request for a model may ask, and which combinations have a proof."""

from dataclasses import replace
from typing import Any

from gateway.messages import Message
from release.privacy import choosing, domain
from release.privacy.cost import Cost
from release.privacy.learning import features, losses
from release.privacy.learning.model import LINEAR, LOGISTIC, SVM
from release.privacy.learning.training import GRADIENT, INDIVIDUAL, OBJECTIVE, OUTPUT, UNIFORM
from release.privacy.method import Option, OptionKind
from release.tables.schema import Field, Kind, Schema

MAX_CLASSES = 100
MAX_WEIGHTS = 10_000
MAX_PIECES = 20
MAX_STEPS = 500
# Laplace noise grows with the number of steps, and Gaussian noise only with its root.
_GAUSSIAN_STEPS = 100
_LAPLACE_STEPS = 16

# Each method's usual loss, and the one for which output and objective perturbation have a proof.
_LOSSES = {
    LOGISTIC: (losses.LOG, losses.LOG),
    SVM: (losses.HINGE, losses.SMOOTH_HINGE),
    LINEAR: (losses.SQUARED, losses.HUBER),
}
_LOSS_TITLES = {
    losses.LOG: Message("Logistic loss"),
    losses.HINGE: Message("Hinge loss"),
    losses.SMOOTH_HINGE: Message("Smoothed hinge loss"),
    losses.SQUARED: Message("Squared error"),
    losses.HUBER: Message("Huber loss"),
}

_COLUMNS = replace(
    choosing.COLUMNS,
    help=Message("The columns to predict from; all of them by default. Fewer columns get less noise each."),
)
_PERTURBATION = Option(
    "perturbation",
    OptionKind.CHOICE,
    Message("Where the noise goes"),
    Message("Leave it blank for the most accurate: gradient with a δ, and objective without one."),
    choices=(
        (GRADIENT, Message("Gradient perturbation")),
        (OBJECTIVE, Message("Objective perturbation")),
        (OUTPUT, Message("Output perturbation")),
    ),
)
_ACCOUNTING = Option(
    "accounting",
    OptionKind.CHOICE,
    Message("Accounting"),
    Message(
        "For gradient perturbation. Record by record, each step gets less noise, and records with little "
        "influence take part longer than the others. The guarantee is the same."
    ),
    choices=((UNIFORM, Message("All records alike")), (INDIVIDUAL, Message("Record by record"))),
)
_STEPS = Option(
    "steps",
    OptionKind.INTEGER,
    Message("Training steps"),
    Message("For gradient perturbation. By default 100 with a δ, and 16 without one."),
)
_PIECES = Option(
    "pieces",
    OptionKind.INTEGER,
    Message("Pieces for each number"),
    Message("A number's effect is a broken line of this many pieces, 5 by default. With 1 it is straight."),
)


def _loss_option(method: str) -> Option:
    return Option(
        "loss",
        OptionKind.CHOICE,
        Message("Loss function"),
        Message("Leave it blank to have it chosen to suit where the noise goes."),
        choices=tuple((name, _LOSS_TITLES[name]) for name in dict.fromkeys(_LOSSES[method])),
    )


def offered(method: str) -> tuple[Option, ...]:
    numeric, named = (
        Message("The column of numbers to predict."),
        Message("The column of categories to predict."),
    )
    label = Option(
        "label", OptionKind.COLUMN, Message("Column to predict"), numeric if method == LINEAR else named
    )
    return (label, _COLUMNS, _PERTURBATION, _loss_option(method), _PIECES, _ACCOUNTING, _STEPS)


def label(method: str, schema: Schema, name: Any) -> Field:
    if not isinstance(name, str):
        raise choosing.refuse("This method needs “label”: the name of the column to predict.")
    (field,) = choosing.columns(schema, [name])
    if method == LINEAR:
        if field.kind not in (Kind.INTEGER, Kind.NUMBER) or not domain.width(field):
            raise choosing.refuse(
                "The label “%(name)s” is not a number that varies. For categories, use “logistic” or “svm”.",
                name=field.label,
            )
    elif field.kind is not Kind.CATEGORY:
        raise choosing.refuse(
            "The label “%(name)s” is not a column of categories. For numbers, use “linear”.", name=field.label
        )
    elif not 2 <= len(field.categories) <= MAX_CLASSES:
        raise choosing.refuse(
            "The label “%(name)s” must have from 2 to %(most)s categories.",
            name=field.label,
            most=MAX_CLASSES,
        )
    return field


def pieces(asked: dict[str, Any]) -> int:
    return choosing.integer("pieces", asked.get("pieces", features.PIECES), low=1, high=MAX_PIECES)


def training(method: str, cost: Cost, asked: dict[str, Any]) -> dict[str, Any]:
    """The options that say how to train, with their defaults."""
    usual, provable = _LOSSES[method]
    loss = choosing.choice(_loss_option(method), asked["loss"]) if "loss" in asked else None
    stepwise = [name for name in ("accounting", "steps") if name in asked]
    default = GRADIENT if cost.delta or stepwise or loss not in (None, provable) else OBJECTIVE
    perturbation = choosing.choice(_PERTURBATION, asked.get("perturbation", default))
    if perturbation == GRADIENT:
        steps = asked.get("steps", _GAUSSIAN_STEPS if cost.delta else _LAPLACE_STEPS)
        return {
            "perturbation": perturbation,
            "loss": loss or usual,
            "accounting": choosing.choice(_ACCOUNTING, asked.get("accounting", UNIFORM)),
            "steps": choosing.integer("steps", steps, low=1, high=MAX_STEPS),
        }
    if loss not in (None, provable):
        raise choosing.refuse(
            "The proof of “%(perturbation)s” perturbation needs a smooth loss with a bounded slope, "
            "which “%(loss)s” is not. Choose the loss “%(other)s”, or “gradient” perturbation.",
            perturbation=perturbation,
            loss=loss,
            other=provable,
        )
    if stepwise:
        raise choosing.refuse(
            "“%(name)s” applies only to “gradient” perturbation, not to “%(perturbation)s”.",
            name=stepwise[0],
            perturbation=perturbation,
        )
    return {"perturbation": perturbation, "loss": provable}
