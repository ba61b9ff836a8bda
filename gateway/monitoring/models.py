from django.db import models


class Pulse(models.Model):
    """When a kind of process last showed that it works."""

    role = models.CharField(max_length=20, primary_key=True)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.role
