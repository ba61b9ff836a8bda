from django.apps import AppConfig


class CalendarsConfig(AppConfig):
    name = "gateway.calendars"

    def ready(self) -> None:
        from gateway.calendars import checks  # noqa: F401 (They register themselves.)
