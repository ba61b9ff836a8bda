"""What ships with synthetic rows: the figures and sentences of the label."""

from collections.abc import Sequence

import polars as pl

from gateway.messages import Message
from release.privacy import rows
from release.privacy.accountant import Accountant
from release.privacy.method import Result, Size
from release.privacy.synthetic.curator import Measurement
from release.privacy.synthetic.margins import Margins
from release.privacy.synthetic.planning import SyntheticPlan
from release.privacy.wording import rounded


def result(
    released: pl.DataFrame,
    plan: SyntheticPlan,
    accountant: Accountant,
    found: Margins,
    tables: Sequence[Measurement],
) -> Result:
    margin = round(plan.price.reach() / plan.price.deviation() * found.size_deviation)
    split = {step: rounded(amount) for step, amount in accountant.spent.items()}
    facts = {
        "noise": "gaussian" if plan.price.concentrated else "laplace",
        **(
            {"rho": rounded(plan.price.amount), "rho_split": split}
            if plan.price.concentrated
            else {"epsilon_split": split}
        ),
        "row_count_margin": margin,
        "tables": [
            {
                "columns": [plan.columns[view.column].name for view in table.views],
                "groups": list(table.counts.shape),
                "noise_deviation": rounded(float(table.variance) ** 0.5, 3),
            }
            for table in tables
        ],
    }
    return Result(released, facts=facts, notes=_notes(plan, margin), size=Size(found.size, margin))


def _notes(plan: SyntheticPlan, margin: int) -> tuple[Message, ...]:
    sentences = [
        Message(
            "Every row is made up: it is drawn from a model of noisy counts. A row that resembles a real "
            "one does so by chance."
        ),
        Message(
            "Shares in single columns are the most accurate, then the relations that were measured. Other "
            "relations are inferred from those and may be weaker than they are. Very rare values may be "
            "absent, or appear where there are none."
        ),
        Message(
            "The number of rows carries noise too: 19 times in 20 it is within %(margin)s of the true "
            "number.",
            margin=f"{margin:,}",
        ),
        *rows.limit_notes(plan.schema),
    ]
    if plan.rules.rules:
        sentences.append(Message("No row holds a combination that the schema declares impossible."))
    if any(field.required for field in plan.columns):
        sentences.append(
            Message("Any blank in a required column was filled in like the column's other values.")
        )
    return tuple(sentences)
