"""A bulletin that is being put together. It lasts as long as its steward's login."""

import json
from dataclasses import asdict, dataclass
from decimal import Decimal
from typing import Any, Self
from uuid import UUID

from accounts.requests import UserRequest
from gateway.crypto import sm3
from release.exits.publications.models import Publication
from release.privacy.bulletins.lookups import quoted
from release.privacy.bulletins.proposals import period_among
from release.privacy.cost import Cost
from release.tables.schema import Schema

USUAL_COST = Cost(Decimal(1), Decimal("1e-9"))


def digest(*parts: object) -> str:
    return sm3.digest(json.dumps(parts, sort_keys=True, default=str).encode()).hex()[:32]


@dataclass
class Draft:
    dataset: str
    method: str
    # The bulletin as `spec.read` takes it, though it may not yet pass.
    options: dict[str, Any]
    epsilon: str
    delta: str
    purpose: str = ""
    pace: str = ""

    @classmethod
    def like(cls, publication: Publication, **changes: Any) -> Self:
        cost = USUAL_COST if publication.is_exact else publication.cost
        terms = {"purpose": publication.purpose, **cost.to_json(), **changes}
        return cls(publication.dataset.slug, publication.method_name, publication.options, **terms)

    @classmethod
    def kept(cls, request: UserRequest, id: UUID) -> Self | None:
        stored = request.session.get(f"bulletin:{id}")
        return cls(**stored) if stored else None

    def keep(self, request: UserRequest, id: UUID) -> None:
        """`id` is the dataset's, or that of the request that it changes."""
        request.session[f"bulletin:{id}"] = asdict(self)

    @staticmethod
    def drop(request: UserRequest, id: UUID) -> None:
        request.session.pop(f"bulletin:{id}", None)

    @property
    def tables(self) -> list[dict[str, Any]]:
        return self.options["tables"]

    @property
    def state(self) -> str:
        return digest(self.tables)

    @property
    def terms(self) -> list[Any]:
        """All that its cost and accuracy depend on."""
        return [self.method, self.epsilon, self.delta, self.pace, self.options.get("year"), self.tables]

    def blank_table(self, kind: str, schema: Schema) -> dict[str, Any]:
        """A new pivot keeps to the reference year, if it can."""
        if kind == "sql":
            return {"sql": f"SELECT COUNT(*)\nFROM {quoted(self.dataset)}"}
        year = self.options.get("year")
        period = period_among(schema.attributes, year) if year else None
        return {"pivot": {"dataset": self.dataset, "period": period and period.name}}
