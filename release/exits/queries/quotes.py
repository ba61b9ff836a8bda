"""What a question would cost and how close its answer would be. No private row is read."""

import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from functools import cached_property, partial
from typing import Any

from gateway.audit import log
from gateway.crypto import sm3
from gateway.errors import Conflict, Invalid, passes
from gateway.messages import Message
from release.exits.queries import bills, measurements, older, pacing, reading
from release.exits.queries.bills import Bill
from release.exits.queries.measurements import Derived
from release.exits.queries.models import Answer, Inquiry, Measurement
from release.exits.queries.reading import Reading
from release.exits.queries.tables import Asker
from release.ledger import prices
from release.ledger.models import Budget
from release.privacy import sql as engine
from release.privacy.cost import Cost

NOTHING = Cost(Decimal(0))
_OLDER_TRIED = 5
_EXACT = Message(
    "These data are exact. They carry no noise, are not differential privacy, and cost no budget."
)
_FOLLOWS = Message("This follows from figures that have been paid for, so it costs nothing and reads no row.")
_OUTDATED = Message(
    "An older version answers only what follows from figures that were paid for, and this does not, "
    "or not as accurately. Ask with ε 0, or ask about the current version."
)
_UNMEASURED = Message(
    "This does not follow from any figures of this version that have been paid for and that your "
    "grants cover. Give an ε above 0 to measure it."
)
_INTERVALS = Message("Figures carry noise. 19 times in 20, the true one lies within its interval.")


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def digest(*parts: object) -> str:
    return sm3.hex_digest(json.dumps(parts, sort_keys=True))


def check_one_price(epsilon: object, within: float | None) -> None:
    if within is not None and epsilon not in (None, ""):
        message = Message("Give either ε or the accuracy that you want.")
        raise Invalid("invalid_query", message, field="within")


@dataclass(frozen=True, kw_only=True)
class Quote:
    """Of a statement, a batch or a regression. It is all that `actions.ask` needs."""

    read: Reading
    # The same for all who may share one answer.
    question: str
    # None where nothing would be drawn.
    bill: Bill | None = None
    # An earlier answer that they would be given.
    stored: Answer | None = None

    @property
    def is_free(self) -> bool:
        return self.bill is None or self.stored is not None

    @property
    def cost(self) -> Cost:
        return self.bill.spend.cost if self.bill and not self.stored else NOTHING

    @property
    def budgets(self) -> list[Budget]:
        if self.bill:
            return self.bill.budgets
        return bills.budgets_of({table.dataset: None for table in self.read.private})

    @property
    def price(self) -> Message:
        return self.bill.price if self.bill and not self.stored else prices.FREE

    def check_affordable(self) -> None:
        if self.bill and not self.stored:
            self.bill.check_affordable()

    def work_out(self) -> None:
        """Whatever needs no charge, since that may fail or take a while."""

    def for_answer(self) -> dict[str, Any]:
        """The further fields of a new `Answer`."""
        raise NotImplementedError

    def for_inquiry(self) -> dict[str, Any]:
        raise NotImplementedError

    def for_log(self) -> dict[str, Any]:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class SqlQuote(Quote):
    sql: str
    terms: str = ""
    # One of these, unless it is exact or a repeat.
    plan: engine.Plan | None = None
    derived: Derived | None = None
    # What is already paid for, where that is less accurate than they want.
    rougher: Sequence[Derived] = ()

    @property
    def statement(self) -> engine.Statement:
        return self.read.statements[0]

    @property
    def columns(self) -> list[str]:
        return list(self.statement.columns)

    @property
    def is_exact(self) -> bool:
        return self.statement.is_public

    @cached_property
    def free_answer(self) -> engine.Answer:
        """Of one that is exact or derived."""
        return self.derived.answer if self.derived else engine.answer(self.statement, [])

    @property
    def margin(self) -> float | None:
        if self.plan:
            return self.plan.forecasts[0].margin
        if self.stored and self.stored.tables:
            return self.stored.tables[0]["margin"]
        return self.derived.answer.margin if self.derived else 0 if self.is_exact else None

    @property
    def hopeless(self) -> bool:
        return bool(self.plan and self.plan.forecasts[0].hopeless)

    @property
    def price(self) -> Message:
        return _EXACT if self.is_exact else _FOLLOWS if self.derived else super().price

    @property
    def notes(self) -> list[Message]:
        """Those that go with its answer."""
        if self.stored and self.stored.charge_id:
            return [*map(Message.from_json, self.stored.notes)]
        said = [*self.statement.notes]
        if self.bill:
            said += [_INTERVALS, *self.bill.notes]
        elif self.derived:
            said += [_FOLLOWS, _INTERVALS, *self.derived.notes]
        for table in self.read.tables:
            if table.opened and table.opened.cut and not self.is_exact:
                regions = ", ".join(dict.fromkeys(name for _, names in table.opened.cut for name in names))
                said.append(
                    Message("Only the rows of your grant's regions count: %(regions)s.", regions=regions)
                )
        return said

    @property
    def sentences(self) -> list[Message]:
        """Those that go with `price`."""
        said = [*(self.plan.sentences if self.plan else ()), *self.notes]
        if self.rougher:
            advice = Message(
                "A less accurate answer, within about %(margin)s, follows from what is already paid for. "
                "Ask with ε 0 to get it free.",
                margin=_figure(self.rougher[0].answer.margin),
            )
            said.insert(0, advice)
        return list({str(each): each for each in said if each not in (_FOLLOWS, _INTERVALS)}.values())

    def work_out(self) -> None:
        if self.is_exact or self.derived:
            self.free_answer  # noqa: B018

    def for_answer(self) -> dict[str, Any]:
        if self.bill is None:
            return {"derived_from": self.derived.ids if self.derived else []}
        notes = [each.to_json() for each in self.notes]
        return {"uses": self.read.uses(), "notes": notes}

    def for_inquiry(self) -> dict[str, Any]:
        return {"sql": self.sql, "terms": self.terms}

    def for_log(self) -> dict[str, Any]:
        return {"datasets": [table.name for table in self.read.tables], "sql": self.sql}


def _is_zero(epsilon: object) -> bool:
    with suppress(InvalidOperation):
        return Decimal(str(epsilon)).is_zero()
    return False


def question_of(read: Reading, cost: Cost) -> str:
    totals = [table.version.official_rows for table in read.private]
    return digest(read.statements[0].key, cost.to_json(), totals)


def _free(quote: SqlQuote, derived: Derived) -> SqlQuote:
    return replace(quote, question=digest(quote.statement.key, derived.ids), derived=derived)


def _repeated(quote: SqlQuote) -> SqlQuote | None:
    """What they were given on these terms before, though more may have been measured since."""
    actor, rights = quote.read.actor, quote.read.rights
    own = Inquiry.objects.filter(terms=quote.terms, **Inquiry.by(actor)).values_list("answer", flat=True)
    if (id := own.first()) is None or (answer := Answer.objects.get(id=id)).tables == []:
        return None
    if answer.charge_id:
        return replace(quote, question=answer.question, stored=answer)
    derived = measurements.again(rights, quote.statement, answer.derived_from)
    return replace(_free(quote, derived), stored=answer) if derived else None


def _older_that_answers(quote: SqlQuote) -> Message | None:
    """Of a statement on one private table, among the last few versions that were measured."""
    table, *others = quote.read.private
    measured = Measurement.objects.filter(serves=True).values("charge__version_id")
    earlier = table.dataset.versions.filter(id__in=measured, number__lt=table.version.number)
    days = older.by_day(table.dataset) if table.dataset.hides_versions else None
    for number in (
        [] if others else earlier.order_by("-number").values_list("number", flat=True)[:_OLDER_TRIED]
    ):
        called = number if days is None else next((day for day in days if days[day] == number), None)
        read = reading.read(quote.read.actor, [quote.sql], {table.name: number or 0})
        if called and measurements.derivations(read.rights, read.statements[0]):
            return Message(
                "Version %(number)s of “%(name)s” answers this free. Name it in “versions”, or give an ε "
                "above 0 to measure this version.",
                number=called,
                name=table.name,
            )
    return None


def _not_measured(message: Message) -> Conflict:
    return Conflict("not_measured", message, field="epsilon")


def _priced(quote: SqlQuote, asked: Cost, within: float | None) -> SqlQuote:
    read, statement = quote.read, quote.statement
    known = measurements.derivations(read.rights, statement)
    for derived in known:
        if within and derived.is_within(within):
            return _free(quote, derived)
    cost = asked if within is None else engine.epsilon_for([statement], within, asked.delta)
    plan = engine.plan([statement], cost)
    question = question_of(read, plan.cost)
    if stored := Answer.objects.filter(question=question).first():
        return replace(quote, question=question, stored=stored)
    for derived in known:
        if within is None and engine.suffices(plan, derived.measurements):
            return _free(quote, derived)
    if any(table.version.id != table.dataset.current_id for table in read.private):
        raise _not_measured(_OUTDATED)
    plan.cost.check_chargeable()
    return replace(quote, question=question, plan=plan, bill=bills.of(read, plan), rougher=known)


def of_sql(
    *,
    actor: Asker,
    sql: str,
    epsilon: object = None,
    within: float | None = None,
    delta: object = "0",
    versions: Mapping[str, int] | None = None,
) -> SqlQuote:
    """It charges only for more accuracy than is there. Call it outside a transaction."""
    pacing.count_question(actor, free=True)
    check_one_price(epsilon, within)
    read = reading.read(actor, [sql], older.numbered(actor, versions or {}))
    if not passes(partial(log.check_no_id_number, sql, field="sql")):
        message = Message("The SQL goes into the log, so leave ID numbers out.")
        raise Invalid("invalid_query", message, field="sql")
    (statement,) = read.statements
    quote = SqlQuote(read=read, sql=sql, question=digest(statement.key))
    if statement.is_public:
        return quote
    if _is_zero(epsilon):
        Cost.parse(1, delta)
        if known := measurements.derivations(read.rights, statement):
            return _free(quote, known[0])
        raise _not_measured(_older_that_answers(quote) or _UNMEASURED)
    if within is not None and not 0 < within < math.inf:
        raise Invalid("invalid_query", Message("“within” must be a number above 0."), field="within")
    asked = Cost.parse(epsilon if within is None else 1, delta)
    quote = replace(quote, terms=digest(question_of(read, asked), within))
    return _repeated(quote) or _priced(quote, asked, within)
