"""A trained model, and the JSON document that holds it. Reading one runs nothing that it contains."""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy import domain
from release.privacy.domain import Floats
from release.privacy.learning.features import Column, Encoding
from release.tables import descriptor, limits
from release.tables.schema import Field, Kind, Schema

FORMAT = "shuzha-model"
VERSION = 1
LOGISTIC, SVM, LINEAR = "logistic", "svm", "linear"
MAX_BYTES = 32 * limits.MIB
# Far beyond any trained weight, and small enough that no score overflows.
_MAX_NUMBER = 1e100
# An empty list takes three bytes in the file and twenty times that in memory.
_MAX_CONTAINERS = 1_000_000

# The columns of `Model.table`.
COLUMNS = (
    Field("class", Kind.TEXT),
    Field("column", Kind.TEXT),
    Field("value", Kind.TEXT),
    Field("coefficient", Kind.NUMBER, required=True),
)


def score_count(label: Field) -> int:
    """One score for a number or for the second of two classes; otherwise one for each class."""
    return len(label.categories) if len(label.categories) > 2 else 1


@dataclass(frozen=True, eq=False)
class Model:
    method: str
    label: Field
    encoding: Encoding
    # A row for each score and a column for each feature, as in scikit-learn.
    coefficients: Floats
    intercepts: Floats
    # How the dataset's files spell a missing value.
    missing_values: tuple[str, ...] = ("",)

    @property
    def inputs(self) -> Schema:
        """What a file must hold for the model to be applied to it."""
        return Schema(self.encoding.fields, missing_values=self.missing_values)

    def scores(self, table: pl.DataFrame) -> Floats:
        return self.encoding.encode(table) @ self.coefficients.T + self.intercepts

    def predict(self, table: pl.DataFrame) -> pl.DataFrame:
        """`prediction`, and from `logistic` the `probability` of that class."""
        scores = self.scores(table)
        if self.method == LINEAR:
            return pl.DataFrame({"prediction": scores[:, 0].clip(*domain.bounds(self.label))})
        scores = by_class(scores)
        answers = pl.DataFrame({"prediction": pl.Series(self.label.categories).gather(scores.argmax(axis=1))})
        if self.method == SVM:
            return answers
        return answers.with_columns(probability=special.softmax(scores, axis=1).max(axis=1).round(6))

    def table(self) -> pl.DataFrame:
        """A line for each coefficient. A score's intercept comes first, with no column."""
        classes = self.label.categories[-len(self.intercepts) :] or (None,)
        terms = [(column.field.name, value) for column in self.encoding.columns for value in column.values]
        weights = np.column_stack([self.intercepts, self.coefficients]).tolist()
        lines = [
            (name, *term, weight)
            for name, row in zip(classes, weights, strict=True)
            for term, weight in zip([(None, None), *terms], row, strict=True)
        ]
        return pl.DataFrame(lines, schema={field.name: field.dtype for field in COLUMNS}, orient="row")

    def to_document(self) -> dict[str, Any]:
        fields = (*self.encoding.fields, self.label)
        return {
            "format": FORMAT,
            "version": VERSION,
            "method": self.method,
            "label": self.label.name,
            "classes": list(self.label.categories),
            "features": [_describe(column) for column in self.encoding.columns],
            "coefficients": self.coefficients.tolist(),
            "intercepts": self.intercepts.tolist(),
            "schema": descriptor.describe(Schema(fields, missing_values=self.missing_values)),
        }


def by_class(scores: Floats) -> Floats:
    """A classifier's scores with a column for every class. The first of two classes scores 0."""
    return np.column_stack([np.zeros(len(scores)), scores]) if scores.shape[1] == 1 else scores


def _describe(column: Column) -> dict[str, Any]:
    points = {"knots": list(column.knots)} if column.knots else {"categories": list(column.field.categories)}
    return {"column": column.field.name, **points, "missing": not column.field.required}


def _refuse(template: str, /, **values: object) -> Invalid:
    return Invalid("invalid_model", Message(template, **values), field="model")


def _damaged(key: str) -> Invalid:
    return _refuse(
        "The model's “%(key)s” is missing or does not fit the rest. Download the model again.", key=key
    )


def load(data: bytes) -> Model:
    if len(data) > MAX_BYTES:
        raise _refuse("The model is larger than the limit of %(limit)s MiB.", limit=MAX_BYTES // limits.MIB)
    if data.count(b"[") + data.count(b"{") > _MAX_CONTAINERS:
        raise _refuse("This file is not a model. Use a model's JSON download.")
    try:
        document = json.loads(data)
    except (ValueError, RecursionError):
        raise _refuse("The model is not valid JSON. Use a model's JSON download.") from None
    return from_document(document)


def from_document(document: Any) -> Model:
    """Keys that the format does not know are ignored."""
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise _refuse("This file is not a model. Use a model's JSON download.")
    if document.get("version") != VERSION:
        raise _refuse(
            "The model has format version %(found)s, and this program reads version %(known)s.",
            found=ascii(document.get("version"))[:20],
            known=VERSION,
        )
    method = document.get("method")
    if method not in (LOGISTIC, SVM, LINEAR):
        raise _damaged("method")
    try:
        schema = descriptor.parse_schema(document.get("schema", {}))
    except Invalid as error:
        raise _refuse("The model's schema is damaged. %(cause)s", cause=error.message) from None
    unused = {field.name: field for field in schema.attributes}
    label = _take(unused, document.get("label"), "label")
    if method != LINEAR:
        label = _narrowed(label, document.get("classes"), "classes")
    fits = domain.is_numeric(label) if method == LINEAR else len(label.categories) > 1
    if not fits:
        raise _damaged("label")
    entries = document.get("features")
    if not isinstance(entries, list) or not entries or not all(isinstance(each, dict) for each in entries):
        raise _damaged("features")
    encoding = Encoding(
        tuple(_column(_take(unused, each.get("column"), "features"), each) for each in entries)
    )
    count, lists = score_count(label), document.get("coefficients")
    if not isinstance(lists, list) or len(lists) != count:
        raise _damaged("coefficients")
    coefficients = np.array([_numbers(each, "coefficients", encoding.width) for each in lists])
    intercepts = _numbers(document.get("intercepts"), "intercepts", count)
    return Model(method, label, encoding, coefficients, intercepts, schema.missing_values)


def _take(unused: dict[str, Field], name: Any, key: str) -> Field:
    if not isinstance(name, str) or name not in unused:
        raise _damaged(key)
    return unused.pop(name)


def _narrowed(field: Field, names: Any, key: str) -> Field:
    """A filter can leave a yes-or-no column one category, which a schema cannot say."""
    if not isinstance(names, list) or not names or not all(isinstance(name, str) for name in names):
        raise _damaged(key)
    kept = set(names)
    if len(kept) < len(names) or not kept <= set(field.categories):
        raise _damaged(key)
    spellings = tuple(pair for pair in field.spellings if pair[1] in kept)
    return replace(field, categories=tuple(names), spellings=spellings)


def _column(field: Field, entry: dict[str, Any]) -> Column:
    if entry.get("missing") is not (not field.required):
        raise _damaged("features")
    if not domain.is_numeric(field):
        return Column(_narrowed(field, entry.get("categories"), "features"))
    knots = _numbers(entry.get("knots"), "features")
    if not knots.size or (np.diff(knots) <= 0).any():
        raise _damaged("features")
    return Column(field, tuple(knots.tolist()))


def _numbers(values: Any, key: str, size: int | None = None) -> Floats:
    if not isinstance(values, list) or size not in (None, len(values)):
        raise _damaged(key)
    if not all(type(value) in (int, float) and abs(value) <= _MAX_NUMBER for value in values):
        raise _damaged(key)
    return np.array(values, dtype=np.float64)
