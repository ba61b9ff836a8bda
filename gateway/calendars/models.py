from django.db import models


class Arrangement(models.Model):
    """One year's notice from the State Council, as ISO dates. It may reach back into the December before."""

    year = models.PositiveSmallIntegerField(primary_key=True)
    days_off = models.JSONField()
    days_worked = models.JSONField()

    def __str__(self) -> str:
        return str(self.year)
