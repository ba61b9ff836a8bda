"""What ships with synthetic rows: the figures and sentences of the label."""

import math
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
    # The column past the plan's tells how far the row limit thinned a row.
    names = [*(field.name for field in plan.columns), plan.schema.unit]
    facts = {
        "noise": "gaussian" if plan.price.concentrated else "laplace",
        **(
            {"rho": rounded(plan.price.amount), "rho_split": split}
            if plan.price.concentrated
            else {"epsilon_split": split}
        ),
        "row_count_margin": margin,
        "row_limit": found.limit or plan.schema.max_rows,
        "radii": {plan.columns[each.column].name: rounded(each.radius) for each in found.amounts},
        "ties": {names[tie.column]: names[tie.source] for tie in found.ties},
        "tables": [
            {
                "columns": [names[view.column] for view in table.views],
                "groups": list(table.counts.shape),
                "noise_deviation": rounded(float(table.variance) ** 0.5, 3),
                # The first column is then added up, and the noise is in its radii.
                **({"sum": True} if table.views[0].level < 0 else {}),
            }
            for table in tables
        ],
    }
    return Result(released, facts=facts, notes=_notes(plan, found, margin), size=Size(found.size, margin))


def _notes(plan: SyntheticPlan, found: Margins, margin: int) -> tuple[Message, ...]:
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
    if found.limit and plan.schema.unit:
        sentences.append(
            Message(
                "To lessen the noise, a value of “%(unit)s” with more than %(limit)s rows counted as about "
                "that many. The number of rows and the totals were then scaled up to the whole.",
                unit=plan.schema.label(plan.schema.unit),
                limit=f"{found.limit:g}",
            )
        )
    sentences += [
        Message(
            "The total of “%(name)s” was measured too, and is likely within %(percent)s%% of the truth. Its "
            "few largest values come from a fitted curve, and sums in small groups may be far off.",
            name=plan.columns[each.column].label,
            percent=f"{math.ceil(min(200 * each.variance**0.5 / max(abs(each.total), 1e-9), 1000)):,}",
        )
        for each in found.amounts
    ]
    sentences += [
        Message(
            "No row has “%(upper)s” before “%(lower)s”, since noisy counts found next to none. A few true "
            "rows may.",
            lower=plan.columns[lower].label,
            upper=plan.columns[upper].label,
        )
        for lower, upper in found.orders
        if (lower, upper) not in plan.rules.orders
    ]
    if plan.rules.orders:
        sentences.append(Message("Every row keeps the order between columns that the schema declares."))
    if plan.rules.rules:
        sentences.append(Message("No row holds a combination that the schema declares impossible."))
    if any(field.required for field in plan.columns):
        sentences.append(
            Message("Any blank in a required column was filled in like the column's other values.")
        )
    return tuple(sentences)
