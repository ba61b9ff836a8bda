"""Where files rest. The journal and the checkpoints are never part of a backup."""

from gateway.settings.environment import HOME

MEDIA_ROOT = HOME / "files"
FILE_UPLOAD_PERMISSIONS = 0o600
FILE_UPLOAD_DIRECTORY_PERMISSIONS = 0o700
_FOLDER = "django.core.files.storage.FileSystemStorage"
STORAGES = {
    "default": {"BACKEND": _FOLDER},
    "journal": {"BACKEND": _FOLDER, "OPTIONS": {"location": HOME / "journal"}},
    "checkpoints": {"BACKEND": _FOLDER, "OPTIONS": {"location": HOME / "checkpoints"}},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
