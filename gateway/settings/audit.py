"""How long the log is kept, and what raises an alert. docs/reference/using/audit.md explains each."""

from gateway.settings.environment import whole

# Three years, with a leap day.
AUDIT_LEAST_DAYS = 1096
AUDIT_KEEP_DAYS = whole("SHUZHA_AUDIT_KEEP_DAYS", AUDIT_LEAST_DAYS, AUDIT_LEAST_DAYS, 36_500)
ALERT_SUBJECTS = whole("SHUZHA_ALERT_SUBJECTS", 500, 10, 10_000)
ALERT_BUDGET_PERCENT = whole("SHUZHA_ALERT_BUDGET_PERCENT", 20, 1, 100)
