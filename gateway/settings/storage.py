"""Where files rest. The journal and the checkpoints are never part of a backup."""

import re
from itertools import permutations
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from gateway.settings.environment import HOME, env

_BUCKET = re.compile(r"s3://([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])((?:/[\w-][\w.-]*)*)/?", re.ASCII)
_CLOUDS = {".aliyuncs.com": "oss", ".myhuaweicloud.com": "obs", ".myqcloud.com": "cos"}
_ENDPOINT = re.compile(r"https?://([A-Za-z0-9.-]+|\[[0-9A-Fa-f:]+\])(:\d{1,5})?/?")


def _s3_server(variable: str) -> dict[str, Any]:
    """Each storage may have a server or keys of its own. Nothing is left for boto3 to guess."""

    def read(name: str, default: str | None = None) -> str:
        value = env.str(f"{variable}_S3_{name}", "") or env.str(f"SHUZHA_S3_{name}", "") or default
        if value is None:
            raise ImproperlyConfigured(f"{variable} names a bucket, so SHUZHA_S3_{name} must be set.")
        return value

    if not _ENDPOINT.fullmatch(endpoint := read("ENDPOINT")):
        raise ImproperlyConfigured(f"The S3 endpoint for {variable} must look like https://host:port.")
    host = urlsplit(endpoint).hostname or ""
    dialect = read("DIALECT", next((name for end, name in _CLOUDS.items() if host.endswith(end)), "s3"))
    if dialect not in ("s3", *_CLOUDS.values()):
        raise ImproperlyConfigured("SHUZHA_S3_DIALECT must be s3, oss, obs or cos.")
    return {
        "dialect": dialect,
        "endpoint_url": endpoint,
        "access_key": read("ACCESS_KEY"),
        "secret_key": read("SECRET_KEY"),
        "region_name": read("REGION", "us-east-1"),
        "verify": read("CA_FILE", "") or True,
    }


def _storage(variable: str, folder: str) -> dict[str, Any]:
    place = env.str(variable, "") or str(HOME / folder)
    if found := _BUCKET.fullmatch(place):
        options = {"bucket_name": found[1], "location": found[2].lstrip("/")} | _s3_server(variable)
        return {"BACKEND": "gateway.storage.s3.BucketStorage", "OPTIONS": options}
    if not place.startswith("/"):
        raise ImproperlyConfigured(f"{variable} must be a folder's full path, or s3://bucket/prefix.")
    return {"BACKEND": "gateway.storage.folder.FolderStorage", "OPTIONS": {"location": Path(place).resolve()}}


def _place(storage: dict[str, Any]) -> Path:
    options = storage["OPTIONS"]
    return Path(options.get("endpoint_url", ""), options.get("bucket_name", ""), options["location"])


_chosen = {
    "SHUZHA_FILES": _storage("SHUZHA_FILES", "files"),
    "SHUZHA_JOURNAL": _storage("SHUZHA_JOURNAL", "journal"),
    "SHUZHA_CHECKPOINTS": _storage("SHUZHA_CHECKPOINTS", "checkpoints"),
}
for _inner, _outer in permutations(_chosen, 2):
    if _place(_chosen[_inner]).is_relative_to(_place(_chosen[_outer])):
        raise ImproperlyConfigured(f"{_inner} must not be the same place as {_outer}, or inside it.")

_files = _chosen["SHUZHA_FILES"]["OPTIONS"]
MEDIA_ROOT = HOME / "files" if "bucket_name" in _files else _files.pop("location")
STORAGES = {
    "default": _chosen["SHUZHA_FILES"],
    "journal": _chosen["SHUZHA_JOURNAL"],
    "checkpoints": _chosen["SHUZHA_CHECKPOINTS"],
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
