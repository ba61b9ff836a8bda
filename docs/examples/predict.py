"""Applies a released model.json to people.csv in scikit-learn."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

model = json.loads(Path("model.json").read_text(encoding="utf-8"))
with Path("people.csv").open(encoding="utf-8-sig") as file:
    rows = list(csv.DictReader(file))


def encode(row: dict[str, str]) -> Iterator[float]:
    for feature in model["features"]:
        cell = row[feature["column"]]
        if knots := feature.get("knots"):
            yield from (np.interp(float(cell), knots, peak) if cell else 0 for peak in np.eye(len(knots)))
        else:
            yield from (cell == category for category in feature["categories"])
        if feature["missing"]:
            yield cell == ""


classifier = LogisticRegression()
classifier.classes_ = np.array(model["classes"])
classifier.coef_ = np.array(model["coefficients"])
classifier.intercept_ = np.array(model["intercepts"])

features = np.array([list(encode(row)) for row in rows], dtype=float)
predictions = classifier.predict(features)
probabilities = classifier.predict_proba(features)
