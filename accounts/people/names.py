"""Full names, which are encrypted, and so are found whole by a keyed index."""

import unicodedata

from django.db import transaction
from django.db.models import Q

from accounts.people.models import User
from gateway import keys

BATCH = 1000
FIELDS = ("name", "name_index")


def fold(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def forms(name: str) -> tuple[str, ...]:
    return keys.forms_of("name", fold(name))


def _index(name: str) -> str:
    return keys.index("name", fold(name))


def set_name(user: User, name: str) -> None:
    """The caller saves `FIELDS`."""
    user.name, user.name_index = name, _index(name)


def called(name: str) -> Q:
    unindexed, wanted = User.objects.filter(name_index="").values_list("id", "name"), fold(name)
    return Q(name_index__in=forms(name)) | Q(id__in=[id for id, own in unindexed if fold(own) == wanted])


def index_the_rest(**_: object) -> None:
    unindexed = User.objects.filter(name_index="")
    while batch := list(unindexed.values_list("id", "name")[:BATCH]):
        with transaction.atomic():
            for id, name in batch:
                # Row by row, so that a name changed meanwhile keeps its own index.
                unindexed.filter(id=id).update(name_index=_index(name))
