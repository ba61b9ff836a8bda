from django.utils.translation import gettext_lazy as _

from gateway.audit.wording import titles


def _kind_of_record(label: str) -> object:
    return titles().objects.get(label.rpartition(".")[2]) or _("Another kind of record")


AREAS = [(230, "backup", _("Backups"))]
ACTIONS = {
    "backup.made": _("Backup made"),
    "backup.restored": _("Backup restored"),
    "backup.replayed": _("Change replayed from the journal"),
    "backup.journal_begun": _("New journal begun"),
}
DETAILS = {
    "backup:name": _("File"),
    "bytes": _("Size in bytes"),
    "files": _("Files"),
    "lost_files": _("Files already lost"),
    "journal_number": _("Journal position"),
    "made_at": _("Backup made at"),
    "changes": _("Changes replayed"),
    "erasures": _("Deletions replayed"),
    "journal_complete": _("The journal was complete"),
    "entries_lost": _("Journal entries lost"),
    "model": _("Kind of record"),
}
VALUES = {"model": _kind_of_record}
