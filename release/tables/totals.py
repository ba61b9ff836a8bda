"""Rows that add up other rows: 合计, a group's 小计, and 全国 or 东部地区 among provinces."""

import polars as pl

_CHINESE = r"^(?:.{0,12}(?:合\s*计|总\s*计|小\s*计)|共\s*计|累\s*计|总\s*和|汇\s*总)\s*(?:[:：(（].*|\d.*)?$"
_ENGLISH = r"(?i)^(?:(?:grand |sub-? ?)?totals?|sum)\s*(?:[:(].*)?$"
# After a group's name. Narrower, since a record's own values stand in those columns too.
_INNER = r"(?i)^(?:(?:.{0,12}[\s省市州县区类年月度页组批项])?[小合总]\s*计|sub-? ?total)\s*(?:[:：(（].*)?$"
_SUBTOTAL = r"(?i)^(?:小\s*计|sub-? ?total)$"
_AMOUNT = r"^(?:[^\p{L}]*|共?[^\p{L}]+\p{Han}{1,3}|[\d.]+[eE][-+]?\d+|=.*)$"
_TRANSLATION = r"^[A-Za-z][A-Za-z .,&()-]*$"
# Names come before amounts, so a total's label stands in one of the first columns.
_LABEL_COLUMNS = 6

_PROVINCE = (
    "(?:北京|天津|河北|山西|内蒙古|辽宁|吉林|黑龙江|上海|江苏|浙江|安徽|福建|江西|山东|河南|湖北|湖南|广东|广西|海南"
    "|重庆|四川|贵州|云南|西藏|陕西|甘肃|青海|宁夏|新疆|台湾|香港|澳门)"
)
_PLACE = rf"^(?:{_PROVINCE}|贵阳|六盘水|遵义|安顺|毕节|铜仁|黔[东西]?南|\p{{Han}}{{1,15}}[省市州县区旗盟])$"
_WHOLE = r"^(?:全[国省市州县区]|(?:[东中西]部|东北|华[北东中南]|中南|西[南北])(?:地区)?)$"
_MOST_PLACES = 20_000


def find_totals(cells: pl.DataFrame, lead: pl.Series, sparse: pl.Series) -> pl.Series:
    """`lead` is each row's first cell that is not blank."""
    totals = _leading(cells, lead, sparse)
    for place in range(1, min(cells.width - 1, _LABEL_COLUMNS)):
        totals |= _inner(cells, place)
    if cells.height <= _MOST_PLACES:
        for name in cells.columns[:3]:
            totals |= _wholes(cells, name, totals)
    return totals


def _leading(cells: pl.DataFrame, lead: pl.Series, sparse: pl.Series) -> pl.Series:
    """A word for "total" with nothing but amounts, or its translation, beside it."""
    chinese, english = (lead.str.contains(pattern) for pattern in (_CHINESE, _ENGLISH))
    # In English it is also an ordinary value ("total" or "partial"), so it has to stand out as well.
    last = pl.int_range(cells.height, dtype=pl.Int32, eager=True) >= cells.height - 3
    labelled = chinese | (english & (sparse | (last & (english.sum() == 1))))
    rows = labelled.arg_true()
    label = lead.gather(rows)
    fits = (
        pl.col(c).str.contains(_AMOUNT) | (pl.col(c) == label) | pl.col(c).str.contains(r"(?i)^[a-z ]*total$")
        for c in cells.columns
    )
    return (
        labelled.scatter(rows, cells[rows].select(pl.all_horizontal(fits)).to_series())
        if len(rows)
        else labelled
    )


def _inner(cells: pl.DataFrame, place: int) -> pl.Series:
    """The same after the names of the group that is added up: `贵阳市,小计,30`."""
    column = cells.to_series(place)
    labelled = column.str.contains("计|otal|OTAL")
    rows = labelled.arg_true()
    if rows.is_empty():
        return labelled
    label, after = pl.col(column.name), pl.col(cells.columns[place + 1 :])
    # A remark may follow 小计, which is never a record's own value.
    amounts = pl.all_horizontal(after.str.contains(_AMOUNT) | (after == label)) | label.str.contains(
        _SUBTOTAL
    )
    is_total = label.str.contains(_INNER) & amounts & pl.any_horizontal(after.str.contains(r"\d"))
    labelled = labelled.scatter(rows, cells[rows].select(is_total).to_series())
    # In every row, it says what the table's figures are.
    return labelled & (not labelled.all())


def _wholes(cells: pl.DataFrame, name: str, known: pl.Series) -> pl.Series:
    """In a table with a row for each place, or for each place and year, those that cover several."""
    label = cells[name].str.replace_all(r"\s", "")
    whole = label.str.contains(_WHOLE)
    province = label.str.contains(rf"^{_PROVINCE}(?:省|\p{{Han}}*自治区)?$")
    # One province among prefectures may be their sum, or its own level of government.
    by_sum = not whole.any() and label.filter(province).n_unique() == 1
    whole = province if by_sum else whole
    parts = label.str.contains(_PLACE) & ~whole
    none = pl.repeat(False, cells.height, eager=True)
    if not whole.any() or parts.sum() < max(2, (~whole & ~known).sum() / 2):
        return none
    # Among records of people, 全省 is a value like any other, and places come unevenly often.
    often = label.filter(parts).unique_counts()
    if not label.filter(whole).unique_counts().max() == often.max() == often.median():
        return none
    figures = cells.drop(name).select(pl.all().str.replace_all(r"[,\s]", "").cast(pl.Float64, strict=False))
    sums = any(_adds_up(column.filter(whole), column.filter(parts), by_sum) for column in figures)
    beside = pl.exclude(name)
    # Words that the places' rows have too, such as what is measured, are no record's own.
    fitting = [
        pl.col(c).str.contains(_AMOUNT)
        | pl.col(c).str.contains(_TRANSLATION)
        | pl.col(c).is_in(cells[c].filter(parts).implode())
        for c in figures.columns
    ]
    identified = pl.any_horizontal(beside.str.contains(r"^\w{18}$"))
    return whole & cells.select(pl.all_horizontal(fitting) & ~identified).to_series() if sums else none


def _adds_up(wholes: pl.Series, parts: pl.Series, exactly: bool) -> bool:
    """An average lies among its parts, and stays a row. A total reaches the largest of them."""
    wholes, parts = wholes.drop_nulls(), parts.drop_nulls()
    if wholes.is_empty() or len(parts) < 2:
        return False
    if exactly:
        return abs(float(wholes.sum()) - float(parts.sum())) < abs(float(parts.sum())) / 1000
    return max(wholes) >= max(parts)
