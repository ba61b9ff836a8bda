"""Every function of one row, under the names that PostgreSQL and MySQL give it."""

import inspect
import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from release.privacy.sql import dates, logic, numbers, texts
from release.privacy.sql.casts import cast
from release.privacy.sql.refusals import refuse, unsupported
from release.privacy.sql.terms import Term, Type, constant


def _date_diff(first: Term, second: Term, third: Term | None = None) -> Term:
    if third is None:
        return dates.between("day", second, first, whole=False)
    return dates.between(first.value, second, third, whole=False)


def _substring(text: Term, start: Term, length: Term | None = None) -> Term:
    return texts.shortened("SUBSTR", text, start, *([length] if length else []))


def _field(term: Term, first: Term, *others: Term) -> Term:
    options = enumerate([first, *others], 1)
    return logic.case([(logic.compare("=", term, each), constant(at)) for at, each in options], constant(0))


_FUNCTIONS: dict[str, Callable[..., Term]] = {
    "abs": numbers.absolute,
    "sign": numbers.stepped("1e0 * SIGN", np.sign),
    "floor": numbers.stepped("FLOOR", np.floor),
    "ceil ceiling": numbers.stepped("CEIL", np.ceil),
    "round": lambda term, places=None: numbers.rounded(term, places),
    "trunc truncate": numbers.truncated,
    "div": lambda left, right: numbers.truncated(numbers.divide(left, right)),
    "mod": numbers.remainder,
    "sqrt": numbers.root,
    "pow power": numbers.power,
    "exp": numbers.exponential,
    "ln": numbers.logarithm("LN", np.log),
    "log2": numbers.logarithm("LOG2", np.log2),
    "log10": numbers.logarithm("LOG10", np.log10),
    "log": numbers.log,
    "pi": lambda: constant(math.pi),
    "width_bucket": numbers.width_bucket,
    "coalesce ifnull nvl": lambda first, *others: logic.coalesce(first, *others),
    "nullif": logic.null_if,
    "isnull": logic.is_null,
    "if iif": lambda test, then, otherwise: logic.case([(test, then)], otherwise),
    "least": lambda first, *others: logic.extreme("LEAST", first, *others),
    "greatest": lambda first, *others: logic.extreme("GREATEST", first, *others),
    "lower lcase": lambda text: texts.shortened("LOWER", text),
    "upper ucase": lambda text: texts.shortened("UPPER", text),
    "left": lambda text, count: texts.shortened("LEFT", text, count),
    "right": lambda text, count: texts.shortened("RIGHT", text, count),
    "substr substring mid": _substring,
    "trim btrim": partial(texts.trimmed, "TRIM"),
    "ltrim": partial(texts.trimmed, "LTRIM"),
    "rtrim": partial(texts.trimmed, "RTRIM"),
    "concat": lambda first, *others: texts.concatenated(constant(""), first, *others),
    "concat_ws": lambda separator, first, *others: texts.concatenated(separator, first, *others),
    "replace": texts.replaced,
    "split_part": texts.piece,
    "substring_index": texts.pieces,
    "lpad": partial(texts.padded, "LPAD"),
    "rpad": partial(texts.padded, "RPAD"),
    "reverse": lambda text: texts.shortened("REVERSE", text),
    "repeat": texts.repeated,
    "translate": texts.translated,
    "format": texts.with_commas,
    "regexp_like regexp_matches": lambda text, pattern: texts.matches(text, pattern),
    "field": _field,
    "length char_length character_length": texts.length,
    "strpos instr": texts.position,
    "locate": lambda wanted, text: texts.position(text, wanted),
    "starts_with": partial(texts.test, "STARTS_WITH"),
    "ends_with": partial(texts.test, "ENDS_WITH"),
    "contains": partial(texts.test, "CONTAINS"),
    **{unit: partial(dates.part, unit) for unit in ("year", "quarter", "month", "isodow")},
    "day dayofmonth": partial(dates.part, "day"),
    "week weekofyear": partial(dates.part, "week"),
    "dayofyear": partial(dates.part, "doy"),
    # These two count as in MySQL: Sunday is 1 in the first, and Monday 0 in the second.
    "dayofweek": lambda day: numbers.add(dates.part("dow", day), constant(1)),
    "weekday": lambda day: numbers.subtract(dates.part("isodow", day), constant(1)),
    "monthname": partial(dates.named, "%B"),
    "dayname": partial(dates.named, "%A"),
    "last_day": dates.month_end,
    "str_to_date": lambda text, pattern: dates.parsed(text, pattern),
    "to_date": lambda text, pattern: dates.parsed(text, pattern, words=True),
    "date_trunc": lambda unit, day: dates.truncated(unit.value, day),
    "datediff date_diff": _date_diff,
    "timestampdiff": lambda unit, start, end: dates.between(unit.value, start, end, whole=True),
    "date_format strftime": lambda day, pattern: dates.formatted(day, pattern),
    "to_char": lambda day, pattern: dates.formatted(day, pattern, words=True),
    "make_date": dates.made,
    "date": lambda term: cast(term, Type.DATE),
}
_BY_NAME = {name: function for names, function in _FUNCTIONS.items() for name in names.split()}


def check_known(name: str) -> None:
    if name not in _BY_NAME:
        raise unsupported(name.upper())


def apply(name: str, args: Sequence[Term]) -> Term:
    try:
        inspect.signature(_BY_NAME[name]).bind(*args)
    except TypeError:
        raise refuse(
            "%(name)s does not take %(count)s arguments.", name=name.upper(), count=len(args)
        ) from None
    return _BY_NAME[name](*args)
