"""Someone who has only the printed tables, and tries to narrow hidden cells. It shares no product code."""

import numpy as np
from scipy.optimize import linprog


def cells_of(rows, answer, keys, column, where=lambda row: True):
    """Each printed figure, with the rows that it sums. A label that is null makes a margin."""
    for line in answer["rows"]:
        printed = dict(zip(answer["columns"], line, strict=True))
        labels = {key: printed[key] for key in keys if printed[key] is not None}
        members = [where(row) and all(row[key] == each for key, each in labels.items()) for row in rows]
        yield np.array(members), printed[column]


def exposed(units, values, cells, also=()):
    """The sensitive cells, printed or among `also`, that some reader can narrow too far."""
    units, values = np.unique(units, return_inverse=True)[1], np.array(values, float)
    printed = [members for members, figure in cells if figure is not None]
    for members, figure in cells:
        assert figure is None or abs(figure - values[members].sum()) < 1e-9 * (1 + figure)
    # Rows that no cell tells apart are one unknown.
    targets = [*(members for members, _ in cells), *also]
    _, first, group = np.unique(np.array(targets).T, axis=0, return_index=True, return_inverse=True)
    held = np.zeros((len(first), units.max() + 1))
    np.add.at(held, (group, units), values)
    amounts, equations = held.sum(axis=1), np.array(printed, float).reshape(-1, len(values))[:, first]
    lone = {int(each.argmax()) for each in held if np.count_nonzero(each) == 1}
    found = []
    for place, members in enumerate(targets):
        figures = np.bincount(units, members * values)
        largest, second, *rest = np.argsort(-figures)
        need = 0.1 * figures[largest] - figures[rest].sum()
        for reader in ({second} | lone) - {largest} if need > 1e-9 else ():
            own = held[:, reader]
            bounds = [(low, low if low == whole else 1e12) for low, whole in zip(own, amounts, strict=True)]
            low, high = (
                sign * linprog(sign * members[first], None, None, equations, equations @ amounts, bounds).fun
                for sign in (1, -1)
            )
            if min(figures.sum() - low, high - figures.sum()) < need * (1 - 1e-6):
                found.append(place)
                break
    return found
