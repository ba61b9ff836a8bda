from release.access.budgets import actions, horizons

MANIFEST = [
    actions.RAISE,
    horizons.HORIZON,
    actions.RAISES,
]
