"""Importing accounts: all of a file or none, as unverified people with no role, and never over another."""

from typing import Any
from uuid import UUID

from django.contrib.auth.hashers import make_password
from django.db import transaction

from accounts.people import legacy_hashes
from accounts.people.models import ReservedName, User
from accounts.registration.actions import username_taken
from gateway import keys
from gateway.audit import log
from gateway.errors import Conflict, Invalid, Refusal
from gateway.jobs import actions as jobs
from gateway.messages import Message
from gateway.roles import Role, require_role
from gateway.workflow import refusing_duplicates
from release.data import staging
from release.data.uploads import Upload
from release.operations.user_import.models import IMPORTS, Move, Newcomer
from release.operations.user_import.sheets import Export, read_export

# Passwords wrapped in one job, after which the jobs that have queued meanwhile get their turn.
BATCH = 20
MOST_FAULTS_NAMED = 1_000
UNDER_WAY = Move.objects.filter(state=Move.State.WRAPPING)
INTERRUPTED = Conflict("interrupted", Message("The work was interrupted, and nothing was imported."))


def _bad_rows(faults: dict[int, Message]) -> Invalid:
    named = sorted(faults)[:MOST_FAULTS_NAMED]
    return Invalid(
        "bad_rows",
        Message("Nothing was imported. Rows to correct or delete: %(count)s.", count=len(faults)),
        field="file",
        details=[Message("Row %(row)s: %(why)s", row=row, why=faults[row]) for row in named],
    )


def _clashes(rows: dict[str, int], *tables: type[User] | type[ReservedName]) -> dict[int, Message]:
    found = (table.objects.filter(username__in=rows).values_list("username", flat=True) for table in tables)
    return {rows[username]: username_taken().message for usernames in found for username in usernames}


def check(*, upload: Upload, recipe: str, known_username: str = "", known_password: str = "") -> Export:
    """One account's real password, if given, proves the recipe. Nothing else can tell a wrong one."""
    if recipe not in legacy_hashes.RECIPES:
        message = Message("The recipe must be one of: %(names)s.", names=", ".join(legacy_hashes.RECIPES))
        raise Invalid("unknown_recipe", message, field="recipe")
    export = read_export(upload, recipe)
    rows = {entry.details["username"]: row for row, entry in export.entries.items()}
    if faults := export.faults | _clashes(rows, User, ReservedName):
        raise _bad_rows(faults)
    if (known_username or known_password) and not export.has_login(known_username, known_password):
        message = Message("Under this recipe, no row of the file has this username and password.")
        raise Invalid("recipe_not_proved", message, field="known_password")
    return export


def stage(*, actor: User | None, export: Export, recipe: str) -> Move:
    """`actor` is None at the command line, whose user holds the keys anyway."""
    notes = [note.to_json() for note in export.notes]
    move = Move(started_by=actor, recipe=recipe, accounts=len(export.entries), notes=notes)
    message = Message("Another import has just begun with some of these usernames.")
    with refusing_duplicates(Conflict("username_taken", message, field="file")):
        move.save()
        ReservedName.objects.bulk_create(
            ReservedName(username=entry.details["username"], reserved_for=move.id)
            for entry in export.entries.values()
        )
        Newcomer.objects.bulk_create(
            Newcomer(move=move, row=row, details=entry.details, blinded=entry.blinded)
            for row, entry in export.entries.items()
        )
        log.record(actor, "move.begun", move, recipe=recipe, accounts=move.accounts)
    return move


def begin(*, actor: User, upload: Upload, recipe: str, **known: str) -> Move:
    require_role(actor, Role.ADMIN)
    export = check(upload=upload, recipe=recipe, **known)
    with transaction.atomic():
        move = stage(actor=actor, export=export, recipe=recipe)
        jobs.enqueue(WRAPPING.name, move.id)
    return move


def _end(actor: User | None, move: Move, step: str, **detail: Any) -> None:
    IMPORTS.take(actor, move, step, **detail)
    move.newcomers.all().delete()
    ReservedName.objects.filter(reserved_for=move.id).delete()


def _fail(move: Move, refusal: Refusal) -> None:
    move.problem = refusal.to_json()
    _end(None, move, "failed", code=refusal.code)


def _create_users(move: Move) -> None:
    users = {new.row: User(password=new.password, **new.details) for new in move.newcomers.all()}
    for user in users.values():
        # The key may have been rotated since the table was read.
        user.id_index = keys.renewed_index(user.id_index)
    # A registration may have slipped in as the names were being reserved.
    if faults := _clashes({user.username: row for row, user in users.items()}, User):
        _fail(move, _bad_rows(faults))
        return
    for user in User.objects.bulk_create(users.values(), batch_size=500):
        log.record(move.started_by, "user.imported", user, move=str(move.id))
    _end(move.started_by, move, "done", accounts=move.accounts)


def advance(move_id: UUID) -> bool:
    """Wraps one batch, and says whether another is due."""
    waiting = Newcomer.objects.filter(move_id=move_id, password="")
    hashes = {new.id: legacy_hashes.WRAPPED + make_password(new.blinded) for new in waiting[:BATCH]}
    with transaction.atomic():
        if (move := staging.locked(UNDER_WAY, move_id)) is None:
            return False
        for id, hashed in hashes.items():
            move.wrapped += waiting.filter(id=id).update(password=hashed, blinded=None)
        move.save(update_fields=["wrapped"])
        if move.wrapped == move.accounts:
            _create_users(move)
        return move.state == Move.State.WRAPPING


@transaction.atomic
def cancel(*, actor: User | None, move: Move) -> None:
    if actor:
        require_role(actor, Role.ADMIN, Role.SECURITY)
    IMPORTS.begin(move, "cancelled")
    _end(actor, move, "cancelled")


def _wrap(move: Move, progress: jobs.Progress) -> None:
    if advance(move.id):
        jobs.enqueue(WRAPPING.name, move.id)


WRAPPING = staging.job("move", UNDER_WAY, _wrap, _fail, INTERRUPTED)
