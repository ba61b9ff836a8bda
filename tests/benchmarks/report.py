"""Figures beside their targets."""

from dataclasses import dataclass, field
from pathlib import Path

SHARED = Path(__file__).resolve().parents[3] / "shared"
RUNS = 5


@dataclass
class Report:
    missed: list[str] = field(default_factory=list)

    def heading(self, text):
        print(f"\n{text}", flush=True)

    def line(self, text):
        print(f"  {text}", flush=True)

    def figure(self, name, value, *, unit="", at_most=None, at_least=None):
        verdict = ""
        if at_most is not None or at_least is not None:
            met = value >= at_least if at_most is None else value <= at_most
            target = f"≥ {at_least}" if at_most is None else f"≤ {at_most}"
            verdict = f"  target {target}{unit}: {'met' if met else 'MISSED'}"
            if not met:
                self.missed.append(name)
        self.line(f"{name:<58}{value:>9.3g}{unit}{verdict}")
