"""Whether enough people stand behind a release for a report on their true rows."""

from typing import Any

import polars as pl

from gateway.messages import Message
from release.privacy.method import Plan, Quality, Size

LEAST_PEOPLE = 10
# In margins. Noise alone lifts a class of one past this about once in 200 times.
_DOUBT = 1.5


def looks_too_small(size: Size, plan: Plan) -> bool:
    """From the noisy size alone. A filter can be aimed at one person, so a class must clear its noise."""
    least = LEAST_PEOPLE * (plan.schema.max_units if size.of_units else plan.schema.max_rows)
    return size.rows < least + (_DOUBT * size.margin if "where" in plan.options else 0)


def is_too_small(true: pl.DataFrame, plan: Plan) -> bool:
    """For when noise has lifted the size. Nobody and one person must still look alike to the approver."""
    unit = plan.schema.unit
    return (true[unit].n_unique() if unit else true.height) < LEAST_PEOPLE


def withheld() -> dict[str, Any]:
    """In place of a report."""
    why = Message(
        "No report was made from the true rows, because a decision based on one could tell whether one "
        "person is among them."
    )
    verdict = Message("Do not publish: the release may stand on too few people to be of use.")
    return {
        "withheld": True,
        "quality": Quality.UNKNOWN.value,
        "sentences": [why.to_json()],
        "verdict": {"advice": "reject", "sentence": verdict.to_json()},
    }
