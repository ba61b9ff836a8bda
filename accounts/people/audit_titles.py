from django.utils.translation import gettext_lazy as _

ACTIONS = {
    "user.corrected": _("Name or ID number corrected"),
    "user.name_proposed": _("Change of name asked for"),
    "user.renamed": _("Name changed"),
    "user.phone_changed": _("Phone number changed"),
    "user.read": _("Account's particulars read"),
    "user.found_by_name": _("Accounts searched by name"),
    "user.verification_withdrawn": _("Verification withdrawn"),
}
