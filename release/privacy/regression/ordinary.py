"""The regression with no noise, for rows that are already published. Never for true rows."""

import numpy as np
from scipy import special

from release.privacy.regression.intervals import NORMAL, Estimates
from release.privacy.regression.terms import Model
from release.privacy.regression.units import Units

_STEPS, _SETTLED, _COLLINEAR = 30, 1e-7, 1e-10


def fit(model: Model, rows: Units) -> Estimates:
    """Least squares or maximum likelihood, with sandwich intervals clustered by unit."""
    design, outcome = model.design(rows.values)
    if len(design) <= (size := design.shape[1]):
        return Estimates.unknown(size)
    sizes = np.linalg.norm(design, axis=0)
    sizes[sizes == 0] = 1
    framed, spreads, axes = np.linalg.svd(design / sizes, full_matrices=False)
    kept = spreads > _COLLINEAR * spreads[0]
    framed, frame = framed[:, kept], axes[kept].T / spreads[kept] / sizes[:, None]
    found = np.zeros(kept.sum())
    for _ in range(_STEPS if model.is_logistic else 2):
        fitted = special.expit(framed @ found) if model.is_logistic else framed @ found
        slopes = fitted - fitted**2 if model.is_logistic else np.ones(len(fitted))
        inverse = np.linalg.pinv((framed.T * slopes) @ framed, 1e-15, hermitian=True)
        found += (step := inverse @ (framed.T @ (outcome - fitted)))
        if np.abs(framed @ step).max() < _SETTLED:
            break
    influences = rows.total(framed * (outcome - fitted)[:, None]) @ (frame @ inverse).T
    margins = NORMAL * np.linalg.norm(influences, axis=0)
    # Collinear terms have no coefficient, and one that predicts the outcome perfectly never settles.
    is_told = np.sum(axes[~kept] ** 2, axis=0) < 1e-12
    if model.is_logistic:
        is_told &= np.abs(frame @ step) <= 0.01 * margins
    return Estimates(*np.where(is_told, (frame @ found, margins, margins), np.nan))
