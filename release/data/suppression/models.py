"""Subjects whose deletion later imports must respect."""

from django.db import models
from django.utils.translation import gettext_lazy as _


class Part(models.TextChoices):
    REGISTRIES = "registries", _("Credentials in the registries")
    ARCHIVES = "archives", _("Records in the archives")
    DATASETS = "datasets", _("Rows in datasets")


class Suppression(models.Model):
    """Keeps a deleted subject out of later imports into registries or datasets."""

    subject = models.CharField(max_length=32)
    part = models.CharField(max_length=10, choices=Part)

    class Meta:
        # The names that it was released under.
        app_label = "subjects"
        db_table = "subjects_bar"
        constraints = [models.UniqueConstraint(fields=["part", "subject"], name="barred_once")]

    def __str__(self) -> str:
        return self.part

    @classmethod
    def tokens(cls, part: Part) -> set[str]:
        return set(cls.objects.filter(part=part).values_list("subject", flat=True))
