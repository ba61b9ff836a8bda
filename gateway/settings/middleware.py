"""What every request passes through."""

MIDDLEWARE = [
    "gateway.monitoring.middleware.MonitoringMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "gateway.web.resubmission.ResubmissionMiddleware",
    "gateway.web.middleware.PortalMiddleware",
    "gateway.web.middleware.RequestMiddleware",
    "django.middleware.common.CommonMiddleware",
    # Before the CSRF check, which reads the body: only those who may upload get a large one read.
    "gateway.web.access.AccessMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "gateway.web.resubmission.UploadResubmissionMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
PORTAL_MIDDLEWARE = [
    "gateway.web.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "accounts.people.session_store.ActivityMiddleware",
    "accounts.organizations.middleware.ActingForMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
