from typing import Any

from django.db.models import Q, QuerySet

from gateway.errors import Conflict, Forbidden, NotFound
from gateway.messages import Message
from gateway.prepared import Prepared
from gateway.roles import Actor, Role
from release.data.datasets.models import Dataset, Version


def is_steward_of(actor: Actor, dataset: Dataset) -> bool:
    return Role.STEWARD in actor.roles and actor.actor_id == f"user:{dataset.steward_id}"


def check_steward(actor: Actor, dataset: Dataset) -> None:
    if not is_steward_of(actor, dataset):
        raise Forbidden("not_steward", Message("Only this dataset's steward may do this."))


def is_trusted_with(actor: Actor, dataset: Dataset) -> bool:
    """Whether they may see what is computed on the true rows."""
    return Role.APPROVER in actor.roles or is_steward_of(actor, dataset)


def check_trusted(actor: Actor, dataset: Dataset) -> None:
    if not is_trusted_with(actor, dataset):
        message = Message("Only the dataset's steward and approvers may see its true figures.")
        raise Forbidden("forbidden", message)


def is_known(actor: Any) -> bool:
    """Partner systems are made by, or for, someone verified."""
    return getattr(actor, "is_verified", True)


_RELATED = ("budget", "population__budget", "current", "steward")
_by_slug = Prepared(Dataset, lambda slug: Dataset.objects.filter(slug=slug), related=_RELATED)


def visible_datasets(actor: Any) -> QuerySet[Dataset]:
    """Listings hold public facts only, but not even those go to an account that nobody has checked."""
    datasets = Dataset.objects.select_related(*_RELATED)
    if not is_known(actor):
        return datasets.none()
    listed = Q(current__isnull=False)
    return datasets.filter(listed | Q(steward=actor) if Role.STEWARD in actor.roles else listed)


def ready_version(dataset: Dataset) -> Version:
    if dataset.current is None:
        raise Conflict(
            "dataset_not_ready", Message("This dataset has no imported version yet."), field="dataset"
        )
    return dataset.current


def dataset_named(actor: Any, slug: str) -> Dataset:
    """One of `visible_datasets`."""
    for dataset in _by_slug(slug.lower()) if is_known(actor) else ():
        if dataset.current_id or is_steward_of(actor, dataset):
            return dataset
    raise NotFound("unknown_dataset", Message("The catalogue has no such dataset."), field="dataset")


def may_see_schema(actor: Actor, dataset: Dataset) -> bool:
    return not dataset.schema_on_hold or is_trusted_with(actor, dataset)


def dataset_with_open_schema(actor: Any, slug: str) -> Dataset:
    dataset = dataset_named(actor, slug)
    check_not_list(dataset)
    if not may_see_schema(actor, dataset):
        raise Forbidden(
            "schema_on_hold", Message("The columns are shown once an approver has confirmed them.")
        )
    return dataset


def check_not_view(dataset: Dataset) -> None:
    if dataset.is_view:
        raise Conflict("is_a_view", Message("This is a joined view. Do that with one of its sources."))


def check_not_list(dataset: Dataset) -> None:
    """For whatever needs a unit, domains or a budget."""
    if dataset.schema.is_list:
        message = Message(
            "This is a public list, which has no budget and needs no grant. "
            "While its declaration is in force, browse it, download it or ask it in SQL."
        )
        raise Forbidden("is_a_list", message)
