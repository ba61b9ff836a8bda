import re

import pytest
from django.urls import reverse
from django.utils import translation

from gateway.messages import Message
from gateway.translation import say
from tests import catalogue

PLACEHOLDER = re.compile(r"%\((\w+)\)s")


@pytest.fixture(scope="module")
def sentences():
    return set(catalogue.sentences())


@pytest.fixture(scope="module")
def chinese():
    return {english: text for english, text in catalogue.translations().items() if text}


@pytest.fixture(autouse=True)
def restored_language():
    """A request leaves its language active, which later tests would inherit."""
    with translation.override(translation.get_language()):
        yield


def test_every_sentence_is_translated(sentences, chinese):
    assert sentences
    assert sorted(sentences - set(chinese)) == [], "Run `make messages` and translate these."


def test_no_translation_is_stale(sentences):
    assert sorted(set(catalogue.translations()) - sentences) == [], "Run `make messages`."


def test_placeholders_match(chinese):
    mismatched = [
        english
        for english, text in chinese.items()
        if set(PLACEHOLDER.findall(english)) != set(PLACEHOLDER.findall(text))
    ]
    assert mismatched == []


def test_no_percent_sign_would_break_formatting(chinese):
    assert [text for text in chinese.values() if "%" in re.sub(r"%%|%\(\w+\)s", "", text)] == []


def test_nothing_is_called_anonymized(chinese):
    """In Chinese law, 匿名化 claims that the data is no longer personal information."""
    assert [text for text in chinese.values() if "匿名化" in text] == []


def test_readers_get_the_catalogue_as_written(chinese):
    with translation.override("zh-hans"):
        for english, text in chinese.items():
            values = {name: f"<{name}>" for name in PLACEHOLDER.findall(english)}
            assert say(Message(english, **values)) == text % values, "Run `make install` to compile it."


def assert_language(response, code, shown, hidden):
    page = response.content.decode()
    assert response.status_code == 200
    assert f'<html lang="{code}">' in page
    assert shown in page
    assert hidden not in page


def test_the_login_page_is_chinese_by_default(client, db):
    assert_language(client.get(reverse("login")), "zh-hans", "个人注册", "Register as a person")


def test_the_login_page_is_english_when_the_browser_asks(client, db):
    response = client.get(reverse("login"), headers={"Accept-Language": "en"})
    assert_language(response, "en", "Register as a person", "个人注册")


def test_the_language_switch_outranks_the_browser(client, db):
    client.post(reverse("language"), {"language": "en"})
    response = client.get(reverse("login"), headers={"Accept-Language": "zh-CN"})
    assert_language(response, "en", "Register as a person", "个人注册")
