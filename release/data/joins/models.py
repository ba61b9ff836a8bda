from django.db import models

from release.data.datasets.models import Dataset


class Join(models.Model):
    """How a view's rows are made."""

    view = models.OneToOneField(Dataset, models.CASCADE, related_name="join")
    base = models.ForeignKey(Dataset, models.PROTECT, related_name="+")
    other = models.ForeignKey(Dataset, models.PROTECT, null=True, related_name="+")
    code_table = models.JSONField(null=True)
    # All the view's sources, one under another.
    stacked = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(stacked=True, other=None, code_table__isnull=True)
                | (models.Q(stacked=False) & (models.Q(other=None) ^ models.Q(code_table__isnull=True))),
                name="a_join_has_one_other_side",
            )
        ]

    def __str__(self) -> str:
        return str(self.view)
