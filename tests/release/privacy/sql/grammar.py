"""Random statements on the linked tables. Plain DuckDB gives each the same meaning, unless it is `wild`."""

import random
import re
from dataclasses import dataclass, replace

COLUMNS = {
    "people": "text:sex text:region text:grade int:age date:born bool:member num:income",
    "projects": "int:year text:kind num:amount date:began bool:done int:host",
    "payments": "int:fee text:way date:paid",
    "schools": "text:province text:name int:tier num:budget date:founded",
    "census": "text:region int:rooms num:rent",
    "firms": "text:size num:revenue",
}
# {int} and so on stand for an expression of that type.
FORMS = {
    "int": """({int} + {int}); ({int} - {int}); ({int} * 2); (- {int}); ABS({int}); ({int} % 3);
        FLOOR({int} / 4); FLOOR({num} / 100); CEIL({num} / 50); SIGN({num}); ROUND({num}, -2);
        LENGTH({text}); YEAR({date}); MONTH({date}); EXTRACT(QUARTER FROM {date});
        DATE_PART('dow', {date}); CAST({bool} AS INT); STRPOS({text}, 'a'); LEAST({int}, {int});
        GREATEST({int}, 3); NULLIF({int}, {int})""",
    "num": """({num} + {num}); ({num} - {int}); ({num} * {int}); ({num} / 8); ({int} / NULLIF({int}, 0));
        ABS({num}); SQRT(ABS({num})); LN(ABS({num}) + 1); LEAST({num}, {num}); ROUND({num});
        ({date} - {date}); {int}""",
    "text": """UPPER({text}); LEFT({text}, 2); RIGHT({text}, 1); SUBSTR({text}, 2, 3); ({text} || {text});
        CONCAT({text}, '-', {text}); REPLACE({text}, 'a', 'oo'); LPAD({text}, 4, '*');
        STRFTIME({date}, '%Y-%m')""",
    "date": """CAST(DATE_TRUNC('month', {date}) AS DATE); CAST(DATE_TRUNC('year', {date}) AS DATE);
        ({date} + 40); CAST({date} - INTERVAL 1 MONTH AS DATE); LEAST({date}, {date}); LAST_DAY({date})""",
    "bool": """({bool} AND {bool}); ({bool} OR {bool}); (NOT {bool}); ({int} = {int}); ({int} < {int});
        ({int} >= 3); ({num} > {num}); ({num} <= 100); ({text} = {text}); ({text} <> {text});
        ({date} < {date}); ({int} BETWEEN 2 AND 40); ({int} IN (1, 2, 30, 2020));
        ({text} NOT IN ('f', 'basic', 'north')); ({text} LIKE '%a%'); ({num} IS NULL);
        ({text} IS NOT NULL); ({int} IS DISTINCT FROM {int}); ({bool} IS TRUE);
        ({int} IN (SELECT tier FROM schools WHERE budget > 30))""",
}
WILD_FORMS = {
    "int": """CAST({num} AS INT); CAST({text} AS BIGINT); ({int} DIV {int}); WEEK({date});
        DAYOFYEAR({date}); TIMESTAMPDIFF(MONTH, {date}, {date}); WIDTH_BUCKET({num}, {num}, {num}, 5);
        FIELD({text}, {text}, 'f')""",
    "num": """({num} * 1e300 * 1e300); (EXP({num}) - EXP({num})); ({num} / {num}); ({num} % {num});
        POW({num}, {num}); SQRT({num}); LN({num}); LOG({num}, {num}); ({num} * 0); ROUND({num}, 15);
        TRUNC({num}, -15); NULL; CAST({text} AS DOUBLE); ({num} * 1e-300); CAST({num} AS DECIMAL(5, 2));
        ({num} + 9e18); EXP({num})""",
    "text": """CAST({num} AS TEXT); CAST({date} AS TEXT); SUBSTR({text}, {num}, {num});
        LEFT({text}, {num}); 'nan'; SPLIT_PART({text}, 'a', {num}); FORMAT({num}, 2);
        SUBSTRING_INDEX({text}, '', -2); REVERSE({text}); TRIM({text}, ''); MONTHNAME({date}); 'infinity';
        '1e999'; TO_CHAR({date}, 'YY"Q"Q'); NULL""",
    "date": """({date} + {num}); DATE_ADD({date}, INTERVAL ({num}) YEAR); MAKE_DATE({num}, {num}, {num});
        NULL; CAST({text} || '' AS DATE); DATE '9999-12-31'; DATE_TRUNC('decade', {date});
        DATE '0001-01-01'; STR_TO_DATE({text}, '%Y%m%d'); DATE_TRUNC('week', {date})""",
    "bool": """({text} ~ '^(a|b)+$'); CAST({num} AS BOOLEAN); CONTAINS({text}, {text}); NULL;
        ({text} < {text}); ({num} > ALL (SELECT budget FROM schools));
        (({int}, {text}) IN (SELECT tier, province FROM schools))""",
}
CONSTANTS = {
    "int": ["0", "1", "3", "40", "2020"],
    "num": ["0.5", "(-20.25)", "150"],
    "text": ["'f'", "'north'", "'basic'", "'it''s {0} t1'", "'西部'"],
    "date": ["DATE '2020-02-29'", "DATE '1980-12-31'"],
    "bool": ["TRUE", "FALSE"],
}
GROUPABLE = ("int", "int", "text", "text", "bool", "date")


@dataclass(frozen=True)
class Rows:
    sql: str
    columns: tuple[tuple[str, str], ...]
    unit: str = ""


class Writer:
    def __init__(self, seed, *, wild=False):
        self.dice, self.wild, self.count = random.Random(seed), wild, 0
        self.pick, self.chance = self.dice.choice, lambda chance: self.dice.random() < chance

    def alias(self):
        self.count += 1
        return f"x{self.count}"

    def table(self, name):
        alias = self.alias()
        columns = tuple(
            (each.split(":")[0], f"{alias}.{each.split(':')[1]}") for each in COLUMNS[name].split()
        )
        return Rows(f"{name} {alias}", columns, f"{alias}.pid" * (name in ("people", "projects", "payments")))

    def fill(self, form, rows, depth=1):
        return re.sub(r"{(int|num|text|date|bool)}", lambda found: self.term(found[1], rows, depth), form)

    def one_of(self, forms, rows, depth=1):
        return self.fill(self.pick(forms.split(";")).strip(), rows, depth)

    def term(self, type, rows, depth=2):
        own = [sql for kind, sql in rows.columns if kind == type]
        if depth <= 0 or self.chance(0.3):
            return self.pick(own if own and self.chance(0.9) else CONSTANTS[type])
        if rows.unit and self.chance(0.08):
            return self.subquery(type, rows)
        if self.wild and self.chance(0.05):
            return self.public(type, rows)
        if self.chance(0.2):
            forms = "CASE WHEN {bool} THEN @ ELSE @ END; CASE WHEN {bool} THEN @ END; COALESCE(@, @)"
            return self.one_of(forms.replace("@", f"{{{type}}}"), rows, depth - 1)
        return self.one_of((WILD_FORMS if self.wild and self.chance(0.5) else FORMS)[type], rows, depth - 1)

    def subquery(self, type, rows):
        inner = self.personal(self.chance(0.2))
        both = replace(inner, columns=inner.columns + rows.columns * self.chance(0.4), unit="")
        body = f"FROM {inner.sql} WHERE {inner.unit} = {rows.unit} AND {self.term('bool', both, 1)}"
        unit, inner = inner.unit, replace(inner, unit="")
        value = self.term(type, inner, 0)
        if type == "bool":
            listed = f"SELECT {unit} FROM {inner.sql} WHERE {self.term('bool', inner, 1)}"
            among = f"({self.term('int', rows, 0)} IN (SELECT {self.term('int', inner, 0)} {body}))"
            return self.pick([f"EXISTS (SELECT 1 {body})", f"({rows.unit} IN ({listed}))", among])
        order = self.term("bool", inner, 1) if self.wild else "1 DESC"
        forms = [f"(SELECT {value} {body} ORDER BY {order} LIMIT 1)"]
        forms += [f"(SELECT MAX({value}) {body})"] * (value not in CONSTANTS[type])
        return self.pick(forms + [f"(SELECT COUNT(*) {body})"] * (type == "int"))

    def public(self, type, rows):
        """A subquery of the public table, which may name the outer row."""
        own = self.table("schools")
        both = Rows("", own.columns + rows.columns)
        forms = (
            f"{{{type}}} @ ORDER BY 0 + {{num}} LIMIT 1; LAG({{{type}}}) OVER (ORDER BY {{num}}) @ LIMIT 1"
        )
        for name in ("STDDEV", "SUM", "MEDIAN") * (type == "num"):
            forms += f"; {name}({self.term('num', own, 0)} * {{num}}) @"
        return f"(SELECT {self.one_of(forms.replace('@', f'FROM {own.sql} WHERE {{bool}}'), both)})"

    def where(self, rows):
        return f" WHERE {self.term('bool', rows)}" if self.chance(0.5) else ""

    def derived(self, listed, unit, rest, word=""):
        alias = self.alias()
        items = ", ".join(f"{sql} AS v{at}" for at, (_, sql) in enumerate(listed))
        columns = tuple((type, f"{alias}.v{at}") for at, (type, _) in enumerate(listed))
        return Rows(f"(SELECT {word}{unit} AS pid, {items} {rest}) {alias}", columns, f"{alias}.pid")

    def terms(self, rows, types):
        return [(type, self.term(type, rows, self.pick([0, 0, 1]))) for type in types]

    def join(self, left, right, on, word=None):
        more = f" AND {self.term('bool', Rows('', left.columns + right.columns), 1)}" * self.chance(0.25)
        word = word or self.pick(["JOIN", "JOIN", "LEFT JOIN"])
        inner = f"({right.sql})" if re.search(" JOIN ", re.sub(r"\(.*\)", "", right.sql)) else right.sql
        return Rows(f"{left.sql} {word} {inner} ON {on}{more}", left.columns + right.columns, left.unit)

    def linked(self):
        """A table, and some of those that its foreign keys lead to."""
        chain = ["payments", "projects", "people"][self.dice.randrange(3) :]
        rows = last = self.table(chain[0])
        for name, parent in zip(chain, [*chain[1:], None], strict=True):
            alias = last.sql.split()[1]
            if name != "payments" and self.chance(0.3):
                own, school = (
                    "{}.host = {}.no" if name == "projects" else "{}.school = {}.code",
                    self.table("schools"),
                )
                rows = self.join(rows, school, own.format(alias, school.sql.split()[1]))
            if not parent or self.chance(0.5):
                return rows
            last = self.table(parent)
            on = "{}.project = {}.id" if name == "payments" else "{}.pid = {}.pid"
            rows = self.join(rows, last, on.format(alias, last.sql.split()[1]))
        return rows

    def personal(self, depth):
        if depth <= 0 or self.chance(0.2):
            return self.linked()
        rows, kind = self.personal(depth - 1), self.dice.randrange(7)
        types = [self.pick([*FORMS]) for _ in range(3)]
        listed, rest = self.terms(rows, types), f"FROM {rows.sql}{self.where(rows)}"
        if kind == 0:
            return self.derived(listed, rows.unit, rest, self.pick(["", "DISTINCT "]))
        if kind in (1, 2):
            forms = (
                "int:COUNT(*); int:COUNT(DISTINCT {text}); num:SUM({num}); int:MAX({int}); num:AVG({int});"
            )
            forms += (
                "date:MIN({date}); text:MIN({text}); bool:BOOL_OR({bool}); num:MEDIAN({num}); int:SUM({int})"
            )
            forms += "; num:STDDEV({num}); num:CORR({num}, {num}); text:ANY_VALUE({text})" * self.wild
            keys, found = listed[: kind - 1], [self.one_of(forms, rows, 0).split(":", 1) for _ in range(3)]
            by = ", ".join(str(at + 1) for at in range(kind))
            having = self.pick(
                ["", "", " HAVING COUNT(*) >= 2", self.fill(" HAVING MAX({int}) > 3", rows, 0)]
            )
            return self.derived(keys + found, rows.unit, f"{rest} GROUP BY {by}{having}")
        if kind == 3:
            forms = "int:RANK()@); int:DENSE_RANK()@); num:SUM({num})@); int:COUNT(*)@); int:MIN({int})@)"
            if self.wild:
                forms += "; int:ROW_NUMBER()@); num:LAG({num})@); text:LAST_VALUE({text})@); int:NTILE(2)@);"
                forms += "num:SUM({num})@ ROWS 1 PRECEDING); int:ROW_NUMBER()@ RANGE UNBOUNDED PRECEDING);"
                forms += "num:AVG({num})@ RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING); num:MEDIAN({num})@)"
            over = f" OVER (PARTITION BY {rows.unit} ORDER BY {{num}} {self.pick(['ASC', 'DESC'])}"
            window = self.one_of(forms.replace("@", over), rows, int(self.wild)).split(":", 1)
            return self.derived([*listed, window], rows.unit, rest)
        other = self.personal(depth - 1)
        if kind == 4:
            second = ", ".join(sql for _, sql in self.terms(other, types))
            word = self.pick(["UNION ALL", "UNION ALL", "UNION", "EXCEPT", "INTERSECT"])
            return self.derived(
                listed, rows.unit, f"{rest} {word} SELECT {other.unit}, {second} FROM {other.sql}"
            )
        return self.join(rows, other, f"{rows.unit} = {other.unit}")

    def rows(self):
        return (
            self.table(self.pick(["census", "firms", "schools"]))
            if self.chance(0.12)
            else self.personal(self.pick([0, 1, 1, 2]))
        )

    def aggregate(self, rows):
        forms = "COUNT(*); COUNT(*); COUNT({text}); SUM({num}); SUM({int}); AVG({num}); AVG({int})"
        forms += f"; COUNT(DISTINCT {rows.unit})" * bool(rows.unit)
        forms += "; MEDIAN({num}); STDDEV({num}); CORR({num}, {int}); MEDIAN({date}); AVG({date})" * self.wild
        found = self.one_of(forms, rows, self.pick([0, 1, 2]))
        return found + self.fill(" FILTER (WHERE {bool})", rows) * self.chance(0.2)

    def key(self, rows):
        type = self.pick(GROUPABLE)
        found = self.term(type, rows, self.pick([0, 0, 1, 2]))
        if not re.search(r"x\d+\.", found):
            return self.key(rows)
        return f"YEAR({found})" if type == "date" else found

    def grouped(self, rows, keys, figures, where):
        names = [f"g{at}" for at in range(len(keys))]
        listed = [f"{key} AS {name}" for key, name in zip(keys, names, strict=True)]
        listed += [f"{figure} AS f{at}" for at, figure in enumerate(figures)]
        by = self.pick(["{}"] * 5 + ["ROLLUP ({})", "CUBE ({})"]).format(", ".join(names))
        return f"SELECT {', '.join(listed)} FROM {rows.sql}{where}" + f" GROUP BY {by}" * bool(keys)

    def statement(self):
        rows = self.rows()
        keys = list(dict.fromkeys(self.key(rows) for _ in range(self.pick([0, 1, 1, 2]))))
        figures = ["COUNT(*)", *(self.aggregate(rows) for _ in range(self.pick([0, 1, 2])))]
        if not keys or self.chance(0.7):
            return self.grouped(rows, keys, figures[self.chance(0.5) * bool(figures[1:]) :], self.where(rows))
        # Without the empty groups, the rest sees the rows that plain SQL sees.
        inner = f"{self.grouped(rows, keys, figures, self.where(rows))} HAVING COUNT(*) > 0"
        if self.wild:
            return self.after_noise(inner, figures)
        return self.pick(
            [
                "SELECT g0, f0 / SUM(f0) OVER (), RANK() OVER (ORDER BY f0 DESC) FROM ({}) t",
                "SELECT g0, SUM(f0), MAX(f0), COUNT(*) FROM ({}) t GROUP BY g0",
                "SELECT f0 FROM ({}) t ORDER BY f0 DESC LIMIT 3",
                "WITH t AS ({}) SELECT a.g0, a.f0 - b.f0 FROM t a JOIN t b ON a.g0 = b.g0",
                "WITH t AS ({}) SELECT g0, f0 FROM t WHERE f0 >= (SELECT MAX(f0) FROM t) - 2",
                "WITH t AS ({}) SELECT g0, (SELECT COUNT(*) FROM t u WHERE u.f0 > t.f0) FROM t",
                "SELECT DISTINCT f0 > 5 FROM ({}) t",
            ]
        ).replace("{}", inner)

    def after_noise(self, inner, figures):
        own = [("int", "f0"), *(("num", f"f{at}") for at, each in enumerate(figures) if "SUM" in each[:4])]
        forms = """SELECT {int}, {num}, {text}, {date}, {bool} FROM @ ORDER BY 0 + {num} LIMIT 5;
            SELECT {text}, SUM({num}), STDDEV({num}), MEDIAN({date}) FROM @ WHERE {bool} GROUP BY 1;
            SELECT SUM({num}) OVER (ORDER BY g0), LAG({date}) OVER (PARTITION BY f0 > 3) FROM @;
            SELECT {int} FROM @ UNION SELECT {num} FROM @; SELECT DISTINCT ON (g0) {num} FROM @"""
        return f"WITH t AS ({inner}) " + self.one_of(forms.replace("@", "t"), Rows("", tuple(own)), 2)

    def related(self, count):
        """Statements that share some tables, keys, filters and figures, as those of a bulletin do."""
        rows = self.personal(self.chance(0.2))
        bare = replace(rows, unit="")
        keys = list(dict.fromkeys(self.key(bare) for _ in range(3)))
        figures = ["COUNT(*)", self.aggregate(rows), self.aggregate(bare)]
        tests = [self.term("bool", bare, 1), *(f"{key} IS NOT NULL" for key in keys)]
        alike = (each for each in rows.columns if each[1] in keys)
        tests += [self.term("bool", Rows("", (each,)), 1) for each in alike for _ in range(2)]
        found = []
        for _ in range(count):
            where = " AND ".join(self.dice.sample(tests, self.pick([0, 0, 1, 2])))
            own = self.dice.sample(keys, self.dice.randint(0, len(keys)))
            own = [f"({key} IS NULL)" if self.chance(0.15) else key for key in own]
            listed = [
                each + f" FILTER (WHERE {self.pick(tests)})" * (self.chance(0.2) and " FILTER " not in each)
                for each in figures
            ]
            text = self.grouped(
                rows, own, self.dice.sample(listed, self.pick([1, 2, 3])), where and f" WHERE {where}"
            )
            found.append(self.without_last_join(text) if self.chance(0.5) else text)
        return found

    def without_last_join(self, text):
        """If nothing else names its table."""
        found = re.search(r" (LEFT )?JOIN \w+ (x\d+) ON \w+\.\w+ = \w+\.\w+(?= WHERE| GROUP|$)", text)
        shorter = text.replace(found[0], "") if found else text
        return shorter if found and f"{found[2]}." not in shorter else text
