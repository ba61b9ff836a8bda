from collections.abc import Callable

from django.conf import settings
from django.db import connection

from gateway import keys
from gateway.crypto.keyring import KeyRing
from gateway.errors import Conflict
from gateway.installation.models import Installation
from gateway.journal import writing as journal
from gateway.messages import Message
from gateway.setup import migrating
from gateway.setup.demo_folder import DEMO_MARK


def _recorded() -> Installation | None:
    has_table = Installation._meta.db_table in connection.introspection.table_names()
    return Installation.objects.first() if has_table else None


def _key_ring_id() -> str | None:
    if not settings.KEY_FILE.exists():
        return None
    try:
        return keys.held().id
    except (ValueError, LookupError, TypeError, AttributeError):
        message = Message(
            "The key file %(file)s cannot be read. Restore it from its offline copy.", file=settings.KEY_FILE
        )
        raise Conflict("damaged_keys", message) from None


def _check_ours(installation: Installation | None, *, demo: bool) -> None:
    key_ring_id = _key_ring_id()
    # Under other keys every lookup would miss, and so answer "no".
    if installation and installation.key_ring_id != key_ring_id:
        raise Conflict(
            "wrong_keys",
            Message(
                "This database was set up with other keys than those in %(home)s. "
                "Point SHUZHA_HOME at its own folder, or use an empty database.",
                home=settings.HOME,
            ),
        )
    if key_ring_id is None:
        return
    # With an empty database, only the folder shows that the demo would delete real files.
    is_demo = installation.is_demo if installation else (settings.HOME / DEMO_MARK).exists()
    if is_demo and not demo:
        raise Conflict("demo_data", Message("This installation holds the demo. Start it with `shuzha demo`."))
    if demo and not is_demo:
        raise Conflict(
            "real_data", Message("This installation is not a demo. Choose another folder and database.")
        )


def check_initialized() -> None:
    """For `serve`, where `prepare` would set up an empty database with nobody who can log in."""
    if _key_ring_id() is None:
        keys.held()  # Refuses, and says what to run.
    if _recorded() is None:
        message = Message("This database has not been set up. Check DATABASE_URL, or run `shuzha init`.")
        raise Conflict("not_initialized", message)


def check_fit_to_serve(*, demo: bool = False) -> None:
    """What every web, worker and scheduler process asks before it takes any work."""
    if settings.DEBUG:
        raise Conflict("debug_on", Message("DEBUG is on, which would show data and keys. Turn it off."))
    check_initialized()
    _check_ours(_recorded(), demo=demo)
    migrating.check_current()
    keys.refresh()  # Refuses a key file that lacks a key in use.
    if not demo:
        journal.check_current()


def prepare(*, demo: bool, then: Callable[[], None] = lambda: None) -> Installation:
    """Makes whatever is missing of the home folder, keys and tables. Safe to repeat, even at once."""
    settings.HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
    with migrating.alone():
        installation = _recorded()
        # Before anything changes, since the database or the folder may be another installation's.
        _check_ours(installation, demo=demo)
        settings.HOME.chmod(0o700)
        settings.BROKER_FOLDER.mkdir(exist_ok=True)
        if demo:
            (settings.HOME / DEMO_MARK).touch()
        if not settings.KEY_FILE.exists():
            KeyRing.generate().save_new(settings.KEY_FILE)
        migrating.bring_up_to_date()
        installation = installation or Installation.objects.create(
            id=1, key_ring_id=keys.held().id, is_demo=demo
        )
        if not demo:
            journal.check_current()
        then()
    return installation
