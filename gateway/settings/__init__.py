"""Settings, read from the environment. docs/reference/running/operations.md lists them."""

from pathlib import Path

from gateway.settings.api import *
from gateway.settings.audit import *
from gateway.settings.database import *
from gateway.settings.environment import *
from gateway.settings.jobs import *
from gateway.settings.keys import *
from gateway.settings.mail import *
from gateway.settings.middleware import *
from gateway.settings.monitoring import *
from gateway.settings.policy import *
from gateway.settings.policy import PASSWORD_MIN_LENGTH
from gateway.settings.storage import *
from gateway.settings.transport import *
from gateway.settings.uploads import *

# Lowest first, as in pyproject.toml's layers.
INSTALLED_APPS = [
    "gateway.keys",
    "gateway.storage",
    "gateway.installation",
    "gateway.audit",
    "gateway.web",
    "gateway.jobs",
    "gateway.downloads",
    "gateway.journal",
    "gateway.setup",
    "gateway.processes",
    "gateway.monitoring",
    "gateway.calendars",
    "gateway.rotation",
    "accounts.factors",
    "accounts.people",
    "accounts.home",
    "accounts.organizations",
    "accounts.partners",
    "accounts.tokens",
    "accounts.approvals",
    "accounts.registration",
    "accounts.membership",
    "accounts.partner_admin",
    "accounts.self_service",
    "accounts.identity_providers",
    "accounts.administration",
    "accounts.sso",
    "release.ledger",
    "release.data.suppression",
    "release.data.datasets",
    "release.data.drafts",
    "release.data.revisions",
    "release.data.joins",
    "release.data.registries",
    "release.data.archives",
    "release.data.connections",
    "release.data.sources",
    "release.data.pushes",
    "release.access.listings",
    "release.access.grants",
    "release.access.budgets",
    "release.access.subjects",
    "release.exits.lookups",
    "release.exits.publications",
    "release.exits.queries",
    "release.exits.exact",
    "release.exits.questions",
    "release.exits.series",
    "release.exits.deliveries",
    "release.exits.bulletins",
    "release.exits.linked",
    "release.exits.release_requests",
    "release.exits.rosters",
    "release.exits.surveys",
    "release.exits.federation",
    "release.exits.catalogue",
    "release.oversight.alerts",
    "release.oversight.auditing",
    "release.oversight.subject_rights",
    "release.oversight.webhooks",
    "release.operations",
    "release.operations.backups",
    "release.operations.retention",
    "release.operations.user_import",
    "release.operations.staff_home",
    "release.operations.demo",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
ROOT_URLCONF = "gateway.urls"
APPEND_SLASH = False
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.template.context_processors.i18n",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "gateway.web.navigation.context",
            ],
            "builtins": ["django.templatetags.i18n", "gateway.web.templatetags.portal"],
        },
    }
]
FORM_RENDERER = "gateway.web.forms.Renderer"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
CSRF_FAILURE_VIEW = "gateway.web.failures.csrf_failure"
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

AUTH_USER_MODEL = "people.User"
LOGIN_URL = "login"
PASSWORD_HASHERS = ["accounts.people.hashers.PBKDF2SM3PasswordHasher"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": PASSWORD_MIN_LENGTH},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]

LANGUAGE_CODE = "zh-hans"
LANGUAGES = [("zh-hans", "简体中文"), ("en", "English")]
LOCALE_PATHS = [Path(__file__).parents[1] / "locale"]
TIME_ZONE = CELERY_TIMEZONE = "Asia/Shanghai"
