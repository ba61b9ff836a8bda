"""Generated Guizhou-shaped tables. No row is about anyone real.

ID numbers and credit codes have valid check digits under the district code 529900, which does not exist.
"""

from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from stdnum.cn import ric, uscc

NO_DISTRICT = "529900"
PREFECTURES = ["贵阳市", "遵义市", "六盘水市", "安顺市", "毕节市", "铜仁市", "黔西南州", "黔东南州", "黔南州"]
PREFECTURE_SHARES = [0.40, 0.16, 0.06, 0.06, 0.07, 0.06, 0.05, 0.07, 0.07]
FIELDS = ["电子信息", "生物医药", "现代农业", "新材料", "先进制造", "能源矿产", "生态环保"]
DEGREES = ["本科", "硕士", "博士"]
RANKS = ["中级", "副高级", "正高级"]
EMPLOYERS = ["高等院校", "科研院所", "企业", "医疗机构"]
PROGRAMMES = ["基础研究", "科技支撑", "成果转化", "重大专项"]
TIERS = ["中央在黔", "省属", "市属"]
EMPLOYERS_ALIKE = 4  # Of each type in each prefecture.
Numbers = NDArray[Any]


@dataclass(frozen=True)
class Table:
    rows: pl.DataFrame
    descriptor: dict[str, Any]

    def keyed(self, key: str) -> "Table":
        return Table(self.rows, self.descriptor | {"primaryKey": [key]})

    def linked(self, column: str, slug: str, key: str) -> "Table":
        link = {"fields": [column], "reference": {"resource": slug, "fields": [key]}}
        return Table(self.rows, self.descriptor | {"foreignKeys": [link]})


def _number(name: str, low: float | str, high: float | str, kind: str = "integer") -> dict[str, Any]:
    return {"name": name, "type": kind, "constraints": {"required": True, "minimum": low, "maximum": high}}


def _category(name: str, values: list[str]) -> dict[str, Any]:
    return {"name": name, "type": "string", "constraints": {"required": True, "enum": values}}


def _identifier(name: str, **more: str) -> dict[str, Any]:
    return {"name": name, "type": "string", "role": "identifier", **more}


def _table(columns: list[tuple[dict[str, Any], Any]], **privacy: Any) -> Table:
    """The first column is the unit."""
    rows = pl.DataFrame({field["name"]: _cells(field, values) for field, values in columns})
    fields = [field for field, _ in columns]
    return Table(rows, {"fields": fields, "privacy": {"unit": fields[0]["name"], **privacy}})


def _cells(field: dict[str, Any], values: Any) -> Any:
    rules = field.get("constraints", {})
    if "enum" in rules:
        return np.array(rules["enum"])[values]
    if "minimum" in rules and field["type"] != "date":
        bounded = np.clip(values, rules["minimum"], rules["maximum"])
        return bounded.round().astype(int) if field["type"] == "integer" else bounded.round(1)
    return values


def resident_id(serial: int, born: int) -> str:
    """Different for each serial below 336,000."""
    stem = f"{NO_DISTRICT}{born}{serial % 12 + 1:02}{serial // 12 % 28 + 1:02}{serial // 336:03}"
    return stem + ric.calc_check_digit(stem + "0")


def credit_code(serial: int, prefix: str = "91") -> str:
    stem = f"{prefix}{NO_DISTRICT}DEM{serial:06}"
    return stem + uscc.calc_check_digit(stem)


class Generator:
    """Seeded, so that the docs' examples hold. It makes test records, never noise."""

    def __init__(self, today: date) -> None:
        self.random, self.today = np.random.default_rng(52), today

    def _prefectures(self, count: int) -> Numbers:
        return self.random.choice(len(PREFECTURES), count, p=PREFECTURE_SHARES)

    def _choose(self, leaning: Numbers) -> Numbers:
        """One choice for each row of weights."""
        cumulative = leaning.cumsum(axis=1)
        return (self.random.random((len(leaning), 1)) * cumulative[:, -1:] > cumulative).sum(axis=1)

    def _fields(self, prefecture: Numbers) -> Numbers:
        """Computing gathers in the capital, mining in the west, and farming elsewhere."""
        leaning = np.tile([1.0, 1.5, 3.5, 1.0, 1.2, 0.8, 1.0], (len(prefecture), 1))
        leaning[prefecture == 0] = [3.5, 2.2, 1.0, 1.5, 2.0, 0.7, 1.0]
        leaning[np.isin(prefecture, [2, 4]), 5] = 4
        return self._choose(leaning)

    def experts(self, count: int) -> Table:
        random, prefecture = self.random, self._prefectures(count)
        age, field = random.normal(45, 8.5, count).clip(26, 75), self._fields(prefecture)
        degree = np.digitize(random.normal((45 - age) / 25 + 0.6 * (prefecture == 0)), [-0.6, 0.6])
        rank = np.digitize(random.normal((age - 45) / 8 + 0.45 * degree, 0.7), [0, 1.3])
        leaning = np.array([[1, 2, 5, 1.5], [3, 3, 2, 1.5], [7, 2.5, 0.7, 1]])[degree]
        leaning[:, 3] *= np.where(field == 1, 5, 0.1)
        born = self.today.year - age.round().astype(int)
        return _table(
            [
                (
                    _identifier("身份证号", identifierFormat="resident_id"),
                    [resident_id(serial, year) for serial, year in enumerate(born)],
                ),
                (_identifier("姓名"), [f"示例专家{serial:05}" for serial in range(count)]),
                (_category("市州", PREFECTURES), prefecture),
                (_category("性别", ["男", "女"]), (random.random(count) < 0.75 - age / 120).astype(int)),
                (_number("年龄", 22, 80), age),
                (_category("学历", DEGREES), degree),
                (_category("职称", RANKS), rank),
                (_category("领域", FIELDS), field),
                (_category("单位类型", EMPLOYERS), self._choose(leaning)),
                (_number("论文数", 0, 100), random.gamma(3, 1 + 1.6 * degree + 2 * rank)),
            ],
            approximateRows=round(count, -3) or count,
        )

    def institutions(self) -> Table:
        places = len(PREFECTURES), len(EMPLOYERS), EMPLOYERS_ALIKE
        prefecture, kind, _ = np.indices(places).reshape(3, -1)
        tier = np.digitize(self.random.normal(0.9 * (prefecture > 0), 0.8), [-0.7, 0.6])
        names = [f"示例{EMPLOYERS[each]}{serial:03}" for serial, each in enumerate(kind)]
        return _table(
            [
                (_identifier("单位编号"), [f"DW{serial:03}" for serial in range(len(kind))]),
                (_identifier("单位名称"), names),
                (_category("所在市州", PREFECTURES), prefecture),
                (_category("单位类别", EMPLOYERS), kind),
                (_category("隶属关系", TIERS), tier),
                (_number("成立年份", 1900, self.today.year), self.random.normal(1965 + 15 * tier, 12)),
            ],
            approximateRows=len(kind),
        ).keyed("单位编号")

    def employed(self, experts: Table, institutions: Table) -> Table:
        """Each expert at an institution of their own prefecture and type."""
        rows = experts.rows
        prefecture, kind = (
            rows[name].cast(pl.Enum(values)).to_physical().to_numpy().astype(int)
            for name, values in (("市州", PREFECTURES), ("单位类型", EMPLOYERS))
        )
        among = (self.random.geometric(0.5, rows.height) - 1) % EMPLOYERS_ALIKE
        codes = institutions.rows["单位编号"].gather(
            (prefecture * len(EMPLOYERS) + kind) * EMPLOYERS_ALIKE + among
        )
        fields = [*experts.descriptor["fields"], _identifier("单位编号")]
        table = Table(rows.with_columns(codes), experts.descriptor | {"fields": fields})
        return table.keyed("身份证号").linked("单位编号", "demo-institutions", "单位编号")

    def projects(self, experts: pl.DataFrame, count: int) -> Table:
        """Led by the experts, a few of whom lead many. As with real grants, a few dwarf the rest."""
        random = self.random
        seniority = experts["职称"].cast(pl.Enum(RANKS)).to_physical().to_numpy().astype(int)
        drive = (1 + seniority) * random.gamma(1.5, size=experts.height)
        leaders = random.choice(experts.height, count, p=drive / drive.sum())
        led = experts[leaders]
        programme = self._choose(
            np.array([[7, 2, 1, 0.1], [4, 4, 2, 0.4], [2, 4, 3, 1.3]])[seniority[leaders]]
        )
        grant = np.array([12, 45, 90, 260])[programme] * random.lognormal(0, 0.8, count)
        first = date(self.today.year - 6, 1, 1)
        begun = pl.Series(np.datetime64(first) + random.integers((self.today - first).days + 1, size=count))
        last = date(self.today.year, 12, 31)
        return _table(
            [
                (_identifier("负责人身份证号", identifierFormat="resident_id"), led["身份证号"]),
                (_identifier("项目编号"), [f"XM{serial:06}" for serial in range(count)]),
                (_number("立项年度", first.year, last.year), begun.dt.year().to_numpy()),
                (_number("立项日期", str(first), str(last), "date"), begun),
                (_category("市州", PREFECTURES), led["市州"].cast(pl.Enum(PREFECTURES)).to_physical()),
                (_category("领域", FIELDS), led["领域"].cast(pl.Enum(FIELDS)).to_physical()),
                (_category("计划类别", PROGRAMMES), programme),
                (_number("资助金额（万元）", 0, 20_000, "number"), grant),
                (_number("参与人数", 1, 40), 2 + random.poisson(np.sqrt(grant))),
            ],
            maxRows=20,
            approximateRows=round(count, -3) or count,
        ).keyed("项目编号")

    def contracts(self, count: int) -> Table:
        prefecture, year = self._prefectures(count), self.today.year
        return _table(
            [
                (_identifier("合同编号"), [f"HT{serial:06}" for serial in range(count)]),
                (_number("登记年度", year - 4, year), self.random.integers(year - 4, year + 1, count)),
                (_category("市州", PREFECTURES), prefecture),
                (_category("领域", FIELDS), self._fields(prefecture)),
                (_number("成交额（万元）", 0, 5_000, "number"), self.random.lognormal(4, 0.9, count)),
            ],
            approximateRows=round(count, -3) or count,
        ).keyed("合同编号")

    def firms(self, count: int) -> Table:
        random, prefecture = self.random, self._prefectures(count)
        field, staff = self._fields(prefecture), random.lognormal(4.2, 0.75, count)
        revenue = staff * random.lognormal(4.0, 0.4, count)
        intensity = random.gamma(6, np.array([1.6, 1.3, 0.6, 0.9, 0.9, 0.55, 0.8])[field])
        return _table(
            [
                (
                    _identifier("统一社会信用代码", identifierFormat="uscc"),
                    [credit_code(serial) for serial in range(count)],
                ),
                (_identifier("企业名称"), [f"示例科技{serial:05}有限公司" for serial in range(count)]),
                (_category("市州", PREFECTURES), prefecture),
                (_category("领域", FIELDS), field),
                (_number("从业人数", 1, 600), staff),
                (_number("营业收入（万元）", 0, 40_000), revenue),
                (_number("研发投入强度（%）", 0, 30, "number"), intensity),
                (_number("发明专利数", 0, 60), random.poisson(np.sqrt(revenue * intensity / 100) / 3)),
            ],
            approximateRows=round(count, -3) or count,
        )

    def _days_ago(self, count: int, most: int) -> Numbers:
        """The first is recent, so that the demo's own person and firm hold their credentials."""
        days = self.random.integers(30, most, count)
        days[0] = 30
        return np.datetime64(self.today) - days

    def commissioners(self, experts: pl.DataFrame, count: int) -> pl.DataFrame:
        """Mostly the experts in farming, sent out of the capital."""
        chosen = experts.sort(pl.col("领域") != "现代农业", maintain_order=True).head(count)
        start = self._days_ago(count, 1200)
        return chosen.select("身份证号", "姓名").with_columns(
            服务地区=pl.Series(self.random.choice(PREFECTURES[1:], count)),
            起始日期=pl.Series(start),
            截止日期=pl.Series(start + 3 * 365),
        )

    def certificates(self, firms: pl.DataFrame, count: int) -> pl.DataFrame:
        """For the firms that spend most on research. A few were revoked."""
        chosen = firms.sort("研发投入强度（%）", descending=True, maintain_order=True).head(count)
        issued = pl.Series(self._days_ago(count, 1400))
        return chosen.select("统一社会信用代码", "企业名称").with_columns(
            证书编号=pl.Series([f"GR{day.year}99{serial:06}" for serial, day in enumerate(issued)]),
            发证日期=issued,
            撤销日期=pl.when(pl.int_range(count) % 50 == 49).then(issued + pl.duration(days=20)),
        )
