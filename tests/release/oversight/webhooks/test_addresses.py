"""The guard alone. Nothing here resolves a name or opens a socket."""

import pytest

from gateway.addresses import check_url
from gateway.errors import Invalid


def verdict(url, loopback=False):
    try:
        check_url(url, loopback=loopback)
    except Invalid as refusal:
        return refusal.code
    return "passes"


@pytest.mark.parametrize(
    "host",
    [
        "10.1.2.3",
        "172.16.0.9:8443",
        "192.168.1.1",
        "100.64.0.1",
        "[fd12::1]",
        "[::ffff:10.1.2.3]",
        "oa",
        "A.example.",
    ],
)
def test_private_ranges_and_names_pass(host):
    assert verdict(f"https://{host}/hook") == "passes"


@pytest.mark.parametrize(
    "host",
    [
        *("169.254.1.1", "[fe80::1]", "[::ffff:169.254.1.1]", "[fd12::1%25eth0]", "100.100.100.200"),
        *("[fd00:ec2::254]", "0.0.0.0", "0.1.2.3", "[::]", "224.0.0.1", "[ff02::1]", "255.255.255.255"),
        "[64:ff9b::a9fe:101]",
    ],
)
def test_what_cannot_be_a_partner_is_refused_even_in_the_demo(host):
    assert verdict(f"http://{host}/", loopback=True) == "address_refused"


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "127.9.9.9", "[::1]", "[::ffff:127.0.0.1]", "LOCALHOST.", "a.localhost"]
)
def test_loopback_passes_only_where_it_is_allowed(host):
    url = f"http://{host}:9000/"
    assert (verdict(url), verdict(url, loopback=True)) == ("address_refused", "passes")


@pytest.mark.parametrize(
    "url",
    [
        *(
            "",
            "oa.example/hook",
            "ftp://oa.example",
            "file:///hook",
            "http://",
            "http://[::1",
            "http://a..b/",
        ),
        *("http://user:pass@oa.example/", "http://oa.example/#x", "http://oa.example\\.b.example/"),
        *(
            "http://oa.example:0/",
            "http://oa.example:65536/",
            "http://oa.example/a b",
            "http://例子.example/",
        ),
        *("http://oa.example/\r\nX: y", "http://oa.example/\n", "http://oa.example/" + "a" * 500),
        *("http://2130706433/", "http://0x7f.1/", "http://127.1/", "http://0177.0.0.1/"),
    ],
)
def test_malformed_and_disguised_addresses_are_refused(url):
    assert verdict(url, loopback=True) == "invalid_address"
