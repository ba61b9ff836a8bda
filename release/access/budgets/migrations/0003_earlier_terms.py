"""What earlier proposals were to change, as far as the log still tells it."""

from typing import Any

from django.db import migrations

from release.privacy.cost import plain


def recall(apps: Any, _editor: Any) -> None:
    events = apps.get_model("audit", "Event").objects

    def moment(proposal: Any, proposed: str) -> int | None:
        """When it took effect, or else was made. None if the log no longer goes back that far."""
        target = f"{proposal._meta.model_name}:{proposal.id}"
        made = events.filter(action=proposed, target=target).first()
        return made and (events.filter(action="approval.approved", target=target).first() or made).id

    def changes(budget: Any, action: str) -> Any:
        return events.filter(action=action, target=f"budget:{budget.id}").order_by("id")

    for proposal in apps.get_model("spending", "Raise").objects.all():
        if at := moment(proposal, "budget.raise_proposed"):
            dataset, population = proposal.dataset, proposal.dataset.population
            for name, budget in ((population.slug, population.budget), ("", dataset.budget)):
                later = changes(budget, "budget.raised").filter(id__gt=at).first()
                now = {"epsilon": plain(budget.epsilon), "delta": plain(budget.delta)}
                proposal.before.append({"population": name, **(later.detail["before"] if later else now)})
            proposal.save(update_fields=["before"])

    for proposal in apps.get_model("spending", "Horizon").objects.all():
        if at := moment(proposal, "budget.horizon_proposed"):
            population = proposal.dataset.population
            earlier = changes(population.budget, "budget.planned").filter(id__lt=at).last()
            proposal.population, proposal.before = population.slug, earlier and earlier.detail["until"]
            proposal.save(update_fields=["population", "before"])


class Migration(migrations.Migration):
    dependencies = [("spending", "0002_terms_at_the_time"), ("audit", "0001_initial")]

    operations = [migrations.RunPython(recall, migrations.RunPython.noop)]
