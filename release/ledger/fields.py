from decimal import Decimal
from typing import Any, TypeVar

from django.db import models

Set = TypeVar("Set", contravariant=True)
Get = TypeVar("Get", covariant=True)


class ExactField(models.Field[Set, Get]):
    """A decimal kept as a whole number of its last place, because SQLite's own decimals are floats."""

    # The type checker fills `Set` and `Get` from these, and adds None where the field may be null.
    _pyi_private_set_type: Decimal | int
    _pyi_private_get_type: Decimal

    def __init__(self, *args: Any, places: int, **kwargs: Any) -> None:
        self.places = places
        super().__init__(*args, **kwargs)

    def deconstruct(self) -> Any:
        name, path, args, kwargs = super().deconstruct()
        return name, path, args, kwargs | {"places": self.places}

    def get_internal_type(self) -> str:
        return "BigIntegerField"

    def get_prep_value(self, value: Any) -> int | None:
        if value is None:
            return None
        units = Decimal(value).scaleb(self.places)
        if units != units.to_integral_value():
            raise ValueError(f"{value} has more than {self.places} decimal places.")
        return int(units)

    def from_db_value(self, value: int | None, *_: Any) -> Decimal | None:
        return None if value is None else Decimal(value).scaleb(-self.places)
