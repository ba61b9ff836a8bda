"""Figures as they appear in sentences and labels."""

from fractions import Fraction

import numpy as np


def percent(share: float) -> str:
    share = min(max(share, 0.0), 1.0)
    if 0 < share < 0.001:
        return "<0.1%"
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


def rounded(value: float | Fraction, digits: int = 6) -> float:
    return float(f"{float(value):.{digits}g}")


def figure(value: float) -> str:
    """Two significant digits. Only the tiniest figures get an exponent."""
    if 0 < abs(value) < 1e-6:
        return f"{value:.1e}"
    return np.format_float_positional(value, precision=2, fractional=False, trim="-")


def amount(value: float) -> str:
    """Three significant digits, and every digit before the point."""
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:z.3g}"
