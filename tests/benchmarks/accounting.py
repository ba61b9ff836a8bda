"""How many requests of a year's use each accounting pays for. It is arithmetic, so one run is exact."""

from release.privacy.accounting import LEAST_ORDER, USUAL_YEAR, Spend, lasts_longer_in_rho, years_paid
from release.privacy.cost import Cost

GAUSSIAN, PURE = Spend(Cost.parse("1", "1e-9"), concentrated=True), Spend(Cost.parse("1"))
WAYS = {
    "basic": {"in_rho": False},
    "zcdp": {"in_rho": True},
    "renyi": {"in_rho": True, "least_order": LEAST_ORDER},
}
# The portal's default, the ceiling, and the ceiling with four allowances.
TOTALS = ("2", "5", "10", "18")


def _questions(*epsilons):
    return [(Spend(Cost.parse(epsilon)), 300 // len(epsilons)) for epsilon in epsilons]


YEARS = {
    "usual": USUAL_YEAR,
    "all questions at 0.1": [(GAUSSIAN, 6), *_questions("0.1")],
    "four releases without δ": [(GAUSSIAN, 2), (PURE, 4), *USUAL_YEAR[2:]],
    "as many at each ε": [*USUAL_YEAR[:2], *_questions("0.05", "0.1", "0.2", "0.5")],
    "only Gaussian releases": [(GAUSSIAN, 6)],
    "only releases without δ": [(PURE, 6)],
}


def _requests(epsilon, year, way):
    return int(years_paid(Cost.parse(epsilon, "1e-6"), year, **WAYS[way]) * sum(times for _, times in year))


def years(report):
    report.heading(f"Requests paid for at δ 1e-6, by {' / '.join(WAYS)}")
    report.line(f"{'':<26}" + "".join(f"{'ε ' + epsilon:>18}" for epsilon in TOTALS))
    for name, year in YEARS.items():
        cells = (" / ".join(str(_requests(epsilon, year, way)) for way in WAYS) for epsilon in TOTALS)
        report.line(f"{name:<26}" + "".join(f"{cell:>18}" for cell in cells))
    for epsilon in TOTALS:
        chosen = "renyi" if lasts_longer_in_rho(Cost.parse(epsilon, "1e-6")) else "basic"
        gain = _requests(epsilon, USUAL_YEAR, chosen) / _requests(epsilon, USUAL_YEAR, "basic")
        report.figure(f"ε {epsilon}: the portal's choice, {chosen}, over basic", gain, at_least=1)
    for name in list(YEARS)[:4]:
        gain = _requests("10", YEARS[name], "renyi") / _requests("10", YEARS[name], "basic")
        report.figure(f"At the ceiling, renyi over basic: {name}", gain, at_least=1)
