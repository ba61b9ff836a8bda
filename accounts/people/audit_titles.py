from django.utils.translation import gettext_lazy as _

from accounts.people.models import User
from gateway.audit.wording import column_of

AREAS = [(180, "login", _("Logins")), (190, "user", _("Accounts"))]
ACTIONS = {
    "login.succeeded": _("Logged in"),
    "login.failed": _("Login failed"),
    "login.switched": _("Tokens switched to another organization"),
    "user.imported": _("Account imported"),
    "user.email_proposed": _("Email address given"),
    "user.email_confirmed": _("Email address confirmed"),
    "user.email_removed": _("Email address removed"),
    "user.password_rehashed": _("Imported password rehashed"),
    "user.password_reset": _("Password reset by email"),
    "user.reset_asked": _("Reset link asked for"),
    "user.corrected": _("Name or ID number corrected"),
    "user.name_proposed": _("Change of name asked for"),
    "user.renamed": _("Name changed"),
    "user.phone_changed": _("Phone number changed"),
    "user.read": _("Account's particulars read"),
    "user.found_by_name": _("Accounts searched by name"),
    "user.verification_withdrawn": _("Verification withdrawn"),
}
DETAILS = {
    "login:factor": _("Failed at"),
    "locked": _("Account locked"),
    "factor": _("Second factor removed"),
}
VALUES = {
    "login:factor": {
        "password": _("Password"),
        "code": _("Verification code"),
    },
    "job:kind": {"reset_letter": _("Sending a reset link")},
}
OBJECTS = {"user": _("Account"), "rolerequest": _("Request for a role"), "reset": _("Account reset")}
NAMES = {"user": column_of(User, "username")}
