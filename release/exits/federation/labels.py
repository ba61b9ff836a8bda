"""What a run promises, in words, and the signed package that ships with it."""

import io
import zipfile
from typing import Any

from django.utils import translation
from django.utils.translation import gettext as _

from gateway import keys
from gateway.crypto.keyring import Purpose
from gateway.messages import Message
from gateway.translation import say
from release.exits.federation.models import Run
from release.exits.publications.labels import NOT_PROTECTED
from release.ledger import lifetime
from release.privacy.advisor import guessing
from release.privacy.cost import plain
from release.privacy.federated import NAME, outcome
from release.privacy.federated.terms import NAMES
from release.privacy.wording import rounded
from release.tables import manifest
from release.tables.writing import to_json

FORMAT = 1
MODEL = "model.json"
ALSO_NOT_PROTECTED = (
    Message("A person held by more parties than was declared loses more, in proportion."),
    Message("The parties saw each round's model before the review, under the same guarantee."),
    Message("The gateway cannot check a party's rows, or that it ran the program unchanged."),
)


def terms_in_words(run: Run) -> list[tuple[str, Any]]:
    terms, schema, comma = run.terms, run.terms.schema, _(", ")
    return [
        (_("Purpose"), run.purpose),
        (_("Population"), run.population.slug),
        (_("Privacy cost"), f"ε = {plain(run.epsilon)}, δ = {run.delta.normalize():e}"),
        (
            _("Protected unit"),
            f"{schema.label(schema.unit)} (≤ {schema.max_rows})" if schema.unit else _("One row"),
        ),
        (_("Most parties that hold one person"), run.overlap),
        (_("Label"), terms.label.label),
        (_("Columns"), comma.join(field.label for field in terms.columns)),
        (_("Algorithm"), comma.join(NAMES[name] for name in terms.algorithms)),
        (_("Rounds of training"), terms.rounds),
        (_("Fewest parties in a round"), run.quorum),
    ]


def label(run: Run) -> dict[str, Any]:
    # No member of staff saw true rows here.
    limits = [message for message in NOT_PROTECTED if not message.template.startswith("Staff")]
    return {
        "format": FORMAT,
        "result": str(run.id),
        "title": run.title,
        "population": run.population.slug,
        "differential_privacy": True,
        "guarantee": "differential privacy, for adding or removing one unit",
        "unit": run.terms.schema.unit or "row",
        "max_rows": run.terms.schema.max_rows,
        "overlap": run.overlap,
        **run.cost.to_json(),
        "lifetime": lifetime.figures([run.population]),
        "meaning": say(guessing(run.cost)),
        "method": NAME,
        "options": run.options,
        "parties": [{"name": str(party), "rho": rounded(party.rho_spent)} for party in run.parties.all()],
        "error_bounds": {"accuracy": run.progress[-1]["accuracy"]},
        "notes": [*map(say, outcome.NOTES)],
        "not_protected": [*map(say, (*limits, *ALSO_NOT_PROTECTED))],
    }


def package(run: Run, model: dict[str, Any]) -> bytes:
    """Built by the worker, because only workers sign. The model file carries its label too."""
    with translation.override("en"):
        english = {
            key: value for key, value in label(run).items() if key in ("meaning", "notes", "not_protected")
        }
    with translation.override("zh-hans"):
        worded = label(run) | {"english": english}
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(MODEL, to_json(model | {"privacy_label": worded}))
        archive.writestr("label.json", to_json(worded))
    return manifest.sign(out.getvalue(), keys.ring().current(Purpose.SIGNING).secret)
