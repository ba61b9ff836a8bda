"""The exact distribution of a randomizer's output, by walking its real code down every path of chance."""

import math
from collections import defaultdict
from dataclasses import replace
from fractions import Fraction
from unittest.mock import patch

import numpy as np

from release.privacy import noise
from release.privacy.local.questions import PROTOCOLS

# A die with more sides than this only picks a hash or a row, and shows just these faces, each as often.
MANY_SIDES = 2000
FACES = (1_234_567_891, 987_654_322, 55_555_557)


def distribution(draw):
    found, unwalked = defaultdict(Fraction), [()]
    while unwalked:
        path, taken, chance = unwalked.pop(), [], [Fraction(1)]

        def branch(chances, path=path, taken=taken, chance=chance):
            if len(taken) < len(path):
                choice = path[len(taken)]
            else:
                choice, *others = [place for place, each in enumerate(chances) if each]
                unwalked.extend((*taken, other) for other in others)
            taken.append(choice)
            chance[0] *= chances[choice]
            return choice

        def coins(probability, size, bits=64):
            heads = Fraction(math.floor(Fraction(probability) * 2**bits), 2**bits)
            return np.array([branch([1 - heads, heads]) for _ in range(size)], bool)

        def chances(probabilities):
            return np.array([coins(each, 1, 53)[0] for each in probabilities.flat]).reshape(
                probabilities.shape
            )

        def uniform(bound, size):
            faces = range(bound) if bound <= MANY_SIDES else [face % bound for face in FACES]
            return np.array([faces[branch([Fraction(1, len(faces))] * len(faces))] for _ in range(size)], int)

        def permutation(size):
            left = list(range(size))
            return np.array([left.pop(uniform(len(left), 1)[0]) for _ in range(size)], int)

        with patch.multiple(noise, coins=coins, chances=chances, uniform=uniform, permutation=permutation):
            output = draw()
        found[output] += chance[0]
    assert sum(found.values()) == 1
    return found


def of_protocol(protocol, answer):
    encoded = protocol.spell([answer]) if isinstance(answer, str) else np.array([answer])
    return distribution(lambda: tuple(protocol.randomize(encoded)[0].tolist()))


def worst_ratio(distributions):
    outputs = set().union(*distributions)
    return max(
        max(chances) / min(chances) if min(chances) else math.inf
        for chances in ([each.get(output, 0) for each in distributions] for output in outputs)
    )


def small(name, epsilon):
    """A protocol on a domain small enough to walk, and answers that include the farthest apart."""
    numbers = [[-1.0, 1.0], [1.0, -1.0], [0.3, -0.55]]
    size, answers = {
        "warner": (2, [0, 1]),
        "shist": (1, ["a", "黔", ""]),
        "duchi": (2, numbers),
        "harmony": (2, numbers),
        "piecewise": (2, numbers),
        "levels": (2, numbers),
    }.get(name, (3, [0, 1, 2]))
    protocol = PROTOCOLS[name](size, Fraction(epsilon))
    return replace(protocol, cells=16) if name == "piecewise" else protocol, answers
