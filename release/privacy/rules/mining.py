"""The steps that spend ε. Which are taken follows from noisy answers, and no path passes the whole."""

from fractions import Fraction
from typing import Any, NamedTuple

from release.privacy.accountant import Mechanism
from release.privacy.rules import counting, searching, tabulating
from release.privacy.rules.baskets import Baskets, Itemset
from release.privacy.rules.counting import Support
from release.privacy.rules.planning import SEARCH_SHARE, RulesPlan
from release.privacy.wording import rounded
from release.tables.progress import Progress

_SIZE_SHARE = Fraction(2, 100)
_ITEMS_SHARE = Fraction(25, 100)
_RECOUNT_SHARE = Fraction(15, 100)
_CUTTING_SHARE = Fraction(25, 1000)
# For each itemset asked for, how many are counted because their items are common.
_LIKELY = 3
# Once the top itemsets are each in this share of baskets, too many baskets are long for cutting to help.
_DENSE = 0.1
# The part of its margin by which an item may fall short and still contend: about one deviation.
_DOUBT = 0.25
# A table of so few items has too little noise for a recount to pay.
_NARROW = 8


class _Guess(NamedTuple):
    # Of the commonest items, largest first.
    shares: dict[int, float]
    likely: list[Itemset]
    # The share that an itemset needs to be in the top.
    threshold: float


def _guess(plan: RulesPlan, supports: dict[Itemset, Support]) -> _Guess:
    size = max(supports[()].count, 1)
    by_support = sorted(range(len(plan.items)), key=lambda item: -supports[item,].count)[
        : searching.MAX_ITEMS
    ]
    shares = {item: min(max(supports[item,].count / size, 0), 1) for item in by_support}
    likely = searching.likeliest(shares, plan.items, plan.sizes, _LIKELY * plan.top)
    return _Guess(shares, [*likely], min([*likely.values()][: plan.top], default=0))


def _contenders(plan: RulesPlan, supports: dict[Itemset, Support]) -> list[int]:
    """The items that may be common enough to be in a top itemset, commonest first."""
    shares, _, threshold = _guess(plan, supports)
    size = max(supports[()].count, 1)
    doubts = {item: _DOUBT * (supports[item,].high - supports[item,].count) / size for item in shares}
    return [item for item, share in shares.items() if share + max(doubts[item], 0) >= threshold]


def _shortlist(
    baskets: Baskets, plan: RulesPlan, whole: Mechanism, supports: dict[Itemset, Support]
) -> tuple[list[Itemset], Fraction]:
    """The itemsets of several items to count, and the ε that finding them took."""
    shares, likely, threshold = _guess(plan, supports)
    known = searching.with_subsets(likely)
    found, spent = searching.discover(
        baskets,
        plan.items,
        frequent=[item for item, share in shares.items() if share >= threshold],
        known=known,
        sizes=range(max(plan.sizes.start, 2), plan.sizes.stop),
        threshold=threshold * supports[()].count,
        rounds=plan.top,
        mechanism=whole.part(SEARCH_SHARE / plan.top),
    )
    return [each for each in searching.with_subsets([*known, *found]) if len(each) > 1], spent


def _recount(baskets: Baskets, tables: tabulating.Tables, items: list[int], mechanism: Mechanism) -> Fraction:
    tables.measure(baskets, tabulating.choose_bases([(item,) for item in items]), mechanism)
    return mechanism.per_row


def _tabulate(
    baskets: Baskets,
    plan: RulesPlan,
    whole: Mechanism,
    supports: dict[Itemset, Support],
    parts: dict[str, Fraction],
) -> tuple[dict[Itemset, Support], list[Itemset]]:
    """Spends the rest on dense data, and enters it in `parts`. Gives the supports and the last bases."""
    tables, contenders = tabulating.Tables(plan.sizes[-1], supports[()]), _contenders(plan, supports)
    if len(contenders) > _NARROW:
        parts["recount"] = _recount(baskets, tables, contenders, whole.part(_RECOUNT_SHARE))
        supports = supports | tables.supports()
        contenders = _contenders(plan, supports)
    bases = [tuple(sorted(contenders))]
    if len(contenders) > tabulating.WIDEST:
        listed, parts["search"] = _shortlist(baskets, plan, whole, supports)
        # Itemsets with the same rarest items come together, and so share a base.
        listed.sort(key=lambda each: sorted(supports[item,].count for item in each), reverse=True)
        bases = tabulating.choose_bases(listed or [(item,) for item in contenders])
    parts["itemsets"] = whole.per_row - sum(parts.values())
    tables.measure(baskets, bases, whole.with_per_row(parts["itemsets"]))
    possible = {each: support for each, support in tables.supports().items() if plan.items.can_meet(each)}
    return supports | possible, bases


def mine(
    baskets: Baskets, plan: RulesPlan, whole: Mechanism, progress: Progress
) -> tuple[dict[Itemset, Support], dict[str, Any]]:
    """Noisy supports, and the facts for the label."""
    epsilon, items = whole.per_row, plan.items
    parts = {"size": epsilon * _SIZE_SHARE}
    parts["items"] = epsilon * _ITEMS_SHARE if plan.sizes[-1] > 1 else epsilon - parts["size"]
    size = counting.count_baskets(baskets, whole.part(_SIZE_SHARE))
    singles = counting.count(
        baskets,
        [(item,) for item in range(len(items))],
        whole,
        longest=items.longest,
        size=size.count,
        epsilon=parts["items"],
        # A single row is never much shorter than its number of columns.
        cutting=Fraction(0) if items.single_rows else epsilon * _CUTTING_SHARE,
    )
    supports, lengths = {(): size, **singles.supports}, {"items": singles.length}
    progress(0.4)
    listed: list[Itemset] = []
    bases: list[Itemset] = []
    if plan.sizes[-1] > 1 and _guess(plan, supports).threshold >= _DENSE:
        supports, bases = _tabulate(baskets, plan, whole, supports, parts)
    elif plan.sizes[-1] > 1:
        listed, parts["search"] = _shortlist(baskets, plan, whole, supports)
    progress(0.7)
    if listed:
        parts["itemsets"] = epsilon - sum(parts.values())
        counted = counting.count(
            baskets,
            listed,
            whole,
            longest=len(listed),
            size=size.count,
            epsilon=parts["itemsets"],
            cutting=epsilon * _CUTTING_SHARE,
        )
        supports, lengths["itemsets"] = supports | counted.supports, counted.length
    facts = {
        "epsilon": {name: rounded(part * plan.schema.max_units) for name, part in parts.items()},
        "basket_length": lengths,
        "itemsets_counted": sum(len(each) > 1 for each in supports),
        "tables": len(bases),
    }
    return supports, facts
