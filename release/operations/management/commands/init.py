from typing import Any

from django.conf import settings
from django.utils.translation import gettext

from accounts.administration import staff
from accounts.people.models import User
from gateway import commands
from gateway.setup.actions import prepare


class Command(commands.Command):
    help = "Make the keys, the database and the first administrators. Run it again after an upgrade."

    def handle(self, *args: Any, **options: Any) -> None:
        prepare(demo=False, then=self._found)

    def _found(self) -> None:
        if User.objects.exists():
            self.stdout.write(gettext("Already set up. The database is up to date."))
            return
        passwords = staff.create_first_accounts()
        self.stdout.write(
            gettext("Give these one-time passwords to three different people. They are shown once.\n")
        )
        for username, password in passwords.items():
            self.stdout.write(f"  {username:<10}{password}")
        advice = gettext(
            "\nKeep a copy of %(keys)s offline: nothing can be read without it.\n"
            "Now run `shuzha serve`, log in as admin, and follow the checklist."
        )
        self.stdout.write(advice % {"keys": settings.KEY_FILE})
