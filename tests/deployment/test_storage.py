"""A folder and a bucket on a real S3 server keep the same promises."""

import errno
import multiprocessing
import os
import resource
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from uuid import uuid4

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.files.base import ContentFile
from django.core.files.storage import storages
from django.db import OperationalError, connection

from gateway import storage, vault
from gateway.monitoring import checks
from gateway.storage import folder
from tests.deployment.servers import listening_post

LOGIN = {"SHUZHA_S3_ACCESS_KEY": "key", "SHUZHA_S3_SECRET_KEY": "secret"}


@pytest.fixture
def use(settings, read_settings):
    def choose(place, **variables):
        settings.STORAGES = read_settings("storage", SHUZHA_JOURNAL=place, **variables)["STORAGES"]
        return storages["journal"]

    return choose


@pytest.fixture(params=["folder", pytest.param("bucket", marks=pytest.mark.slow)])
def store(request, use, tmp_path):
    if request.param == "folder":
        return use(tmp_path / "new/place")
    return use(f"s3://shuzha/{uuid4().hex}", **request.getfixturevalue("s3"))


def read(store, name):
    with store.open(name) as file:
        return file.read()


def test_files_are_saved_listed_and_never_overwritten(store):
    large = os.urandom(9 * 2**20)  # S3 takes it in parts.
    contents = [b"first", large, b""]
    names = [store.save("a/b/one", ContentFile(content)) for content in contents]
    assert names[0] == "a/b/one"
    assert [read(store, name) for name in names] == contents
    assert [storage.head("journal", name, 8) for name in names] == [b"first", large[:8], b""]
    assert (store.listdir(""), store.size(names[1])) == ((["a"], []), len(large))
    assert {f"a/b/{name}" for name in store.listdir("a/b")[1]} == set(names)


def test_a_write_that_found_its_name_free_but_arrives_late_replaces_nothing(store):
    store.save("a/one", ContentFile(b"first"))
    late = store._save("a/one", ContentFile(b"late"))
    assert (read(store, "a/one"), read(store, late)) == (b"first", b"late")


def test_a_bucket_keeps_one_copy_of_a_write_that_is_repeated(use, s3):
    store = use(f"s3://shuzha/{uuid4().hex}", **s3)
    assert [store._save("a/one", ContentFile(b"same")) for _ in range(2)] == ["a/one", "a/one"]


def test_a_missing_file_is_not_found_and_replacing_does_not_bring_it_back(store):
    name = store.save("a/one", ContentFile(b"old"))
    storage.replace("journal", name, b"new")
    assert read(store, name) == b"new"
    for _ in range(2):
        store.delete(name)
    for act in (store.open, store.size, store.get_modified_time, lambda name: store.head(name, 1)):
        with pytest.raises(FileNotFoundError):
            act(name)
    with pytest.raises(FileNotFoundError):
        storage.replace("journal", name, b"newer")
    assert not store.exists(name)


@pytest.mark.race
def test_a_deletion_wins_against_a_replacement_at_the_same_time(store):
    def replace(name):
        with suppress(FileNotFoundError):
            store.replace(name, b"new")

    with ThreadPoolExecutor(2) as pool:
        for number in range(20):
            name = store.save(f"a/{number}", ContentFile(b"old"))
            for done in [pool.submit(act, name) for act in (replace, store.delete)]:
                done.result()
            assert not store.exists(name)


def test_a_bucket_honours_a_deletion_between_the_look_and_the_write(use, s3):
    store = use(f"s3://shuzha/{uuid4().hex}", **s3)
    name = store.save("a/one", ContentFile(b"old"))
    events = store.connection.meta.client.meta.events
    events.register("provide-client-params.s3.PutObject", lambda **_: store.delete(name))
    with pytest.raises(FileNotFoundError):
        store.replace(name, b"new")
    assert not store.exists(name)


@contextmanager
def room_for(size):
    before, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        signal.signal(signal.SIGXFSZ, handler)


def test_a_write_that_runs_out_of_room_leaves_nothing_and_spoils_nothing(use, tmp_path):
    store, large = use(tmp_path), bytes(2**21)
    store.save("a/kept", ContentFile(b"old"))
    for write in (lambda: store.save("a/new", ContentFile(large)), lambda: store.replace("a/kept", large)):
        with pytest.raises(OSError, match=os.strerror(errno.EFBIG)), room_for(2**20):
            write()
    assert {path.name: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == {
        "kept": b"old"
    }


def test_a_file_is_synced_before_it_has_its_name_and_the_name_afterwards(use, tmp_path, monkeypatch):
    store, synced, fsync = use(tmp_path), [], os.fsync

    def watch(handle):
        fsync(handle)
        synced.append((os.fstat(handle).st_ino, store.exists("a/one")))

    monkeypatch.setattr(os, "fsync", watch)
    store.save("a/one", ContentFile(b"whole"))
    root, parent, file = ((tmp_path / name).stat().st_ino for name in ("", "a", "a/one"))
    assert synced == [(root, False), (file, False), (parent, True)]


def test_a_killed_writers_draft_is_hidden_and_later_cleared(use, tmp_path):
    store, old, recent = use(tmp_path), tmp_path / f"{folder.DRAFT}1", tmp_path / f"{folder.DRAFT}2"
    old.touch(), recent.touch(), os.utime(old, (0, 0))
    assert store.listdir("") == ([], [])
    folder.clear_drafts()
    assert list(tmp_path.iterdir()) == [recent]


@pytest.mark.django_db(transaction=True)
def test_a_file_is_kept_if_its_row_may_have_committed(settings, tmp_path, monkeypatch):
    settings.MEDIA_ROOT, commit = tmp_path, connection.commit
    with pytest.raises(KeyError), vault.staged("a", b"refused"):
        raise KeyError
    assert list((tmp_path / "a").iterdir()) == []

    def lose_the_answer():
        commit()
        raise OperationalError

    with monkeypatch.context() as patch:
        patch.setattr(connection, "commit", lose_the_answer)
        with pytest.raises(OperationalError), vault.staged("a", b"recorded") as name:
            pass
    assert vault.get(name) == b"recorded"


@pytest.mark.parametrize("fault", ["down", "wrong key"])
def test_an_outage_is_an_os_error_and_never_a_missing_file(use, s3, fault, monkeypatch):
    monkeypatch.setattr("botocore.endpoint.time.sleep", lambda seconds: None)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        changed = {
            "down": {"SHUZHA_JOURNAL_S3_ENDPOINT": f"http://127.0.0.1:{deaf.getsockname()[1]}"},
            "wrong key": {"SHUZHA_JOURNAL_S3_SECRET_KEY": "wrong"},
        }
        store = use("s3://shuzha/outage", **s3, **changed[fault])
        writes = (lambda name: store._save(name, ContentFile(b"x")), lambda name: store.replace(name, b"x"))
        for act in (store.open, store.exists, store.size, store.listdir, store.delete, *writes):
            with pytest.raises(OSError, match="The S3 server") as raised:
                act("a/one")
            assert not isinstance(raised.value, FileNotFoundError)


@pytest.mark.race
def test_a_forked_process_has_connections_of_its_own(use):
    with listening_post() as post:
        store = use("s3://shuzha", SHUZHA_S3_ENDPOINT=f"http://127.0.0.1:{post.server_port}", **LOGIN)

        def ask():
            assert (store.exists("one"), store.size("one")) == (True, 0)

        ask()
        child = multiprocessing.get_context("fork").Process(target=ask)
        child.start()
        child.join()
        ask()
    parents, childs = post.heard[0].port, post.heard[2].port
    assert [each.port for each in post.heard] == [parents, parents, childs, childs, parents, parents]
    assert (child.exitcode, childs != parents) == (0, True)


def test_amazons_variables_change_nothing(use, s3):
    amazons = {"AWS_PROFILE": "absent", "AWS_SESSION_TOKEN": "stale", "AWS_DEFAULTS_MODE": "no-such-mode"}
    store = use("s3://shuzha", **s3, **amazons)
    assert read(store, "ready") == b"ready"
    assert store.session().get_credentials().method == "explicit"


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"SHUZHA_FILES": "s3://bucket", **LOGIN}, "SHUZHA_S3_ENDPOINT must be set"),
        ({"SHUZHA_FILES": "s3://bucket", "SHUZHA_S3_ENDPOINT": "http://127.0.0.1"}, "ACCESS_KEY must be set"),
        ({"SHUZHA_FILES": "s3://bucket", "SHUZHA_S3_ENDPOINT": "127.0.0.1", **LOGIN}, "must look like"),
        ({"SHUZHA_FILES": "s3://bucket/../other"}, "full path"),
        ({"SHUZHA_FILES": "files"}, "full path"),
        ({"SHUZHA_FILES": "/srv/a", "SHUZHA_JOURNAL": "/srv/a/b"}, "SHUZHA_JOURNAL must not be"),
    ],
)
def test_unclear_storage_settings_are_refused(read_settings, variables, words):
    with pytest.raises(ImproperlyConfigured, match=words):
        read_settings("storage", **variables)


class Sent(Exception):
    pass


@pytest.mark.slow
@pytest.mark.parametrize(
    ("endpoint", "address", "header"),
    [
        ("s3.example", "s3.example/shuzha", "If-None-Match"),
        ("oss-cn-chengdu.aliyuncs.com", "shuzha.{}", "x-oss-forbid-overwrite"),
        ("cos.ap-chengdu.myqcloud.com", "shuzha.{}", "x-cos-forbid-overwrite"),
        ("obs.cn-southwest-2.myhuaweicloud.com", "shuzha.{}", "If-None-Match"),
    ],
)
def test_each_cloud_is_asked_in_its_own_way(use, endpoint, address, header):
    def stop(request, **_):
        raise Sent(request)

    store = use("s3://shuzha", SHUZHA_S3_ENDPOINT=f"https://{endpoint}", **LOGIN)
    store.connection.meta.client.meta.events.register("before-send", stop)  # Nothing leaves.
    with pytest.raises(Sent) as raised:
        store._save("one", ContentFile(b"x"))
    (request,) = raised.value.args
    assert request.url == f"https://{address.format(endpoint)}/one"
    assert [name for name in request.headers if "Match" in name or "overwrite" in name] == [header]
    assert header.lower() in request.headers["Authorization"].decode()


# This server knows nothing of the other's header, and so ignores the condition.
@pytest.mark.parametrize(("dialect", "is_fault"), [("s3", False), ("oss", True)])
def test_doctor_tries_a_conflicting_write(use, s3, dialect, is_fault):
    use(f"s3://shuzha/{uuid4().hex}", SHUZHA_S3_DIALECT=dialect, **s3)
    assert [finding.is_serious() for finding in checks.buckets()] == [is_fault]
    assert list(storage.walk("journal")) == []
