from django.utils.translation import gettext_lazy as _

from release.ledger.actions import SHARE_TOO_LARGE

VALUES = {"code": {SHARE_TOO_LARGE: _("The share exceeds the dataset's budget")}}
