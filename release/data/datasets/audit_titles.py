from django.utils.translation import gettext_lazy as _

ACTIONS = {
    "dataset.version_held": _("Version held because it does not fit"),
    "dataset.version_accepted": _("Held version accepted"),
    "dataset.population_joined": _("Dataset joined a population that it overlaps"),
    "dataset.population_separated": _("Dataset kept apart from a population that it overlaps"),
    "dataset.removed": _("Empty dataset removed"),
}
