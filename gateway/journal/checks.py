from django.core.checks import CheckMessage, Error, Info, register
from django.utils.translation import gettext

from gateway.errors import Refusal, Unwritable
from gateway.journal import entries, writing
from gateway.translation import say


@register("doctor", deploy=True)
def journal(**_: object) -> list[CheckMessage]:
    try:
        with writing.reaching():
            entries.probe()
        writing.check_current()
    except Unwritable as error:
        hint = gettext("Nothing that costs budget can leave until the journal can be written.")
        return [Error(str(error), hint, id="journal.E001")]
    except Refusal as refusal:
        return [Error(say(refusal.message), id="journal.E002")]
    return [Info(gettext("The journal can be written, and the database is level with it."))]
