"""The signals that the scheduler sends."""

from django.dispatch import Signal

# Sent hourly, for whoever keeps rows that expire.
tidying = Signal()


# Sent twice a minute, for whoever has work on a schedule.
ticking = Signal()
