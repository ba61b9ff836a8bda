"""What every request passes through."""

MIDDLEWARE = [
    "gateway.monitoring.middleware.ObservingMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "gateway.web.resending.ResendingMiddleware",
    "gateway.web.middleware.PortalMiddleware",
    "gateway.web.middleware.EnvelopeMiddleware",
    "django.middleware.common.CommonMiddleware",
    # Before the CSRF check, which reads the body: only those who may upload get a large one read.
    "gateway.web.access.AccessMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "gateway.web.resending.UploadResendingMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
PORTAL_MIDDLEWARE = [
    "gateway.web.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "accounts.people.session_store.ActivityMiddleware",
    "accounts.organizations.middleware.ActingMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
