"""Bringing an old database level with the journal, as each app declares. Every step can be run again."""

from django.db import transaction

from gateway.audit import log
from gateway.journal import writing as journal
from gateway.journal.models import Note
from gateway.journal.reading import Tail
from gateway.journal.rules import Rule
from gateway.manifests import by_name, declared
from gateway.policies import Noted, NoteKind, Replay, ReplayStep, Stage


@transaction.atomic
def _replay_rows(noted: Noted) -> int:
    rule, changed = by_name(Rule)[noted["model"]], []
    for row in noted["rows"]:
        rows = rule.model._default_manager.filter(**row["key"])
        if rows.delete()[0] if noted["kind"] == "removed" else rule.apply(rows, row["key"], row["values"]):
            changed.append(row["key"].get("pk"))
    if changed:
        target = rule.model(pk=changed[0]) if changed[0] and len(changed) == 1 else None
        log.record(None, "backup.replayed", target, model=noted["model"], **{noted["kind"]: len(changed)})
    return len(changed)


def _replay_note(noted: Noted, tail: Tail, run: Replay) -> None:
    name = noted["kind"]
    if name in ("changed", "removed"):
        run.changes += _replay_rows(noted)
    elif (kind := by_name(NoteKind).get(name)) and kind.is_charge:
        run.charges += kind.replay(noted)
    elif kind:
        run.changes += kind.replay(noted)
    elif name == "restored":
        run.forked |= noted["back_to"] < tail.after
    elif name not in ("opened", "backup") and not any(name in step.kinds for step in declared(ReplayStep)):
        raise ValueError(f"The journal holds a note of the kind {name}, from a later release.")


def replay(tail: Tail) -> Replay:
    # Notes that were still waiting when the backup was made tell of what it holds already.
    held = {str(reference) for reference in Note.objects.values_list("reference", flat=True)}
    run, copied = (
        Replay(lambda: (each for each in tail.notes() if each["reference"] not in held), tail.fault),
        set(),
    )

    def run_steps(*stages: Stage) -> None:
        for step in (step for stage in stages for step in declared(ReplayStep) if step.stage is stage):
            if step.stage is not Stage.WRITE_OFF or tail.fault:
                step.run(run)

    first, *rest = Stage
    with journal.replaying():
        run_steps(first)
        for noted in tail.notes():
            if noted["reference"] in held:
                copied.add(noted["reference"])
            else:
                _replay_note(noted, tail, run)
        run_steps(*rest)
        Note.objects.filter(reference__in=copied).delete()
    return run
