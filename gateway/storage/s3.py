"""A bucket on the one S3 server that the settings name, failing as a folder would."""

import errno
import io
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, ParamSpec, TypeVar
from uuid import uuid4

import boto3
import botocore.session
from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File
from storages.backends import s3
from storages.utils import clean_name, safe_join

P = ParamSpec("P")
T = TypeVar("T")

IN_PARTS_ABOVE = 8 * 2**20
CONFIG = Config(
    signature_version="s3v4",
    connect_timeout=3,
    read_timeout=30,
    retries={"mode": "standard", "total_max_attempts": 2},
    proxies={},
    # Many servers other than Amazon's refuse the newer checksums. Files carry their own GCM tag.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)
# These clouds say "only if the name is free" in a header of their own, and cannot say "only if unchanged".
FORBID_OVERWRITE = {"oss": "x-oss-forbid-overwrite", "cos": "x-cos-forbid-overwrite"}
NAME_TAKEN = ("PreconditionFailed", "FileAlreadyExists")
# Each is (name in a file, variable, default, conversion). Mode "auto" would ask a metadata service.
NOTHING_FROM_THE_MACHINE = {
    "profile": (None, None, None, None),
    "config_file": (None, None, "/dev/null", None),
    "credentials_file": (None, None, "/dev/null", None),
    "defaults_mode": (None, None, "legacy", None),
    "csm_enabled": (None, None, False, None),
    "use_fips_endpoint": (None, None, False, None),
    "use_dualstack_endpoint": (None, None, False, None),
}


def _as_os_error(method: Callable[P, T]) -> Callable[P, T]:
    @wraps(method)
    def translated(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return method(*args, **kwargs)
        except ClientError as error:
            code = error.response.get("Error", {}).get("Code")
            if code == "NoSuchKey":
                raise FileNotFoundError(errno.ENOENT, "No such object", args[1]) from None
            raise OSError(errno.EIO, f"The S3 server answered {code} to {error.operation_name}") from error
        except (BotoCoreError, Boto3Error) as error:
            raise OSError(errno.EIO, f"The S3 server cannot be reached ({type(error).__name__})") from error

    return translated


class BucketStorage(s3.S3Storage):
    def __init__(self, *, dialect: str, **settings: Any) -> None:
        self.dialect = dialect
        # The clouds refuse a bucket's name in the path. One's own server seldom has a host name for each.
        style = Config(s3={"addressing_style": "path" if dialect == "s3" else "virtual"})
        super().__init__(client_config=CONFIG.merge(style), **settings)
        self._kept = threading.local()

    @property
    def connection(self) -> Any:
        """One for each thread of each process. Two that shared one would read each other's answers."""
        if getattr(self._kept, "pid", None) != os.getpid():
            place = {
                name: getattr(self, name) for name in ("region_name", "endpoint_url", "use_ssl", "verify")
            }
            self._kept.resource = self.session().resource("s3", config=self.client_config, **place)
            self._kept.pid = os.getpid()
        return self._kept.resource

    @property
    def bucket(self) -> Any:
        return self.connection.Bucket(self.bucket_name)

    def get_default_settings(self) -> dict[str, Any]:
        ours = {"file_overwrite": False, "security_token": None, "session_profile": None}
        return super().get_default_settings() | ours

    def session(self) -> Any:
        """With its keys given, it never looks for others."""
        core = botocore.session.Session(session_vars=NOTHING_FROM_THE_MACHINE)
        if self.dialect in FORBID_OVERWRITE:
            core.register("before-sign.s3.PutObject", self._respell_conditions)
        return boto3.Session(self.access_key, self.secret_key, botocore_session=core)

    def _respell_conditions(self, request: Any, **_: object) -> None:
        if "If-None-Match" in request.headers:
            request.headers[FORBID_OVERWRITE[self.dialect]] = "true"
        del request.headers["If-None-Match"], request.headers["If-Match"]

    def _address(self, name: str) -> dict[str, str]:
        return {"Bucket": self.bucket_name, "Key": safe_join(self.location, clean_name(name))}

    @_as_os_error
    def _open(self, name: str, mode: str = "rb") -> File:
        """In one request and in memory, so never pieces of two versions, and no error after it returns."""
        if mode != "rb":
            raise ValueError("Objects open only as 'rb'.")
        content = self.connection.meta.client.get_object(**self._address(name))["Body"].read()
        return File(io.BytesIO(content), name)

    @_as_os_error
    def _save(self, name: str, content: File) -> str:
        """The server refuses a name that is taken, so a write that arrives late replaces no journal entry."""
        if content.size > IN_PARTS_ABOVE:
            return super()._save(name, content)
        content.seek(0)
        body = content.read()
        # A request is repeated if its answer is lost, and then finds its own work.
        if self._create(name, body) or self._open(name).read() == body:
            return name
        return self._save(self.get_available_name(name), content)

    def _create(self, name: str, body: bytes) -> bool:
        try:
            self.connection.meta.client.put_object(**self._address(name), Body=body, IfNoneMatch="*")
        except ClientError as error:
            if error.response["Error"]["Code"] in NAME_TAKEN:
                return False
            raise
        return True

    @_as_os_error
    def refuses_to_overwrite(self) -> bool:
        """Some servers take the condition and ignore it, which only a conflicting write can show."""
        name = f"doctor/{uuid4().hex}"
        self._create(name, b"first")
        try:
            return not self._create(name, b"second")
        finally:
            with suppress(OSError):  # A journal's keys may rightly be unable to delete.
                self.delete(name)

    @_as_os_error
    def head(self, name: str, size: int) -> bytes:
        try:
            found = self.connection.meta.client.get_object(**self._address(name), Range=f"bytes=0-{size - 1}")
        except ClientError as error:
            if error.response["Error"]["Code"] == "InvalidRange":  # It is empty.
                return b""
            raise
        return found["Body"].read()

    @_as_os_error
    def replace(self, name: str, content: bytes) -> None:
        client, address = self.connection.meta.client, self._address(name)
        try:
            client.put_object(**address, Body=content, IfMatch=client.head_object(**address)["ETag"])
        except ClientError:
            if not self.exists(name):
                raise FileNotFoundError(errno.ENOENT, "No such object", name) from None
            raise

    @_as_os_error
    def get_modified_time(self, name: str) -> Any:
        self.size(name)  # It tells a missing object from a failure.
        return super().get_modified_time(name)

    delete = _as_os_error(s3.S3Storage.delete)
    exists = _as_os_error(s3.S3Storage.exists)
    listdir = _as_os_error(s3.S3Storage.listdir)
    size = _as_os_error(s3.S3Storage.size)
