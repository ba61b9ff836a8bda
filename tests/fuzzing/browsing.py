"""Finds the portal's forms and query strings in its own pages, and sends them back spoiled."""

from collections import deque
from copy import deepcopy
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import parse_qsl, urlencode, urljoin, urlsplit

from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import Resolver404, resolve

from tests.fuzzing import hostile
from tests.fuzzing.effort import EFFORT, ONLY, some
from tests.fuzzing.examples import USUAL
from tests.fuzzing.stage import Faults
from tests.gateway.test_every_url import TABLE

BY_TYPE = {"date": "{soon}", "number": "1", "url": USUAL["url"], "password": USUAL["new_password"]}
# Read by pages that may show no link with them.
ANY_QUERY = {"page": "1", "q": "示例", "next": "/", "format": "csv"}


@dataclass
class Form:
    method: str
    address: str
    values: dict = field(default_factory=dict)
    # Fields that are sent only to be spoiled, with what they might hold.
    blanks: dict = field(default_factory=dict)
    button: str = ""


class Page(HTMLParser):
    """A form for each button, filled in as a person would, and one for each link with a query."""

    def __init__(self, address, text):
        super().__init__()
        self.address, self.forms, self.form, self.buttons, self.open = address, [], None, [], None
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        given = {name: value or "" for name, value in attributes}
        link = urlsplit(urljoin(self.address, given.get("href") or given.get("hx-get") or "/"))
        if link.query and not link.netloc:
            self.forms.append(Form("get", link.path, dict(parse_qsl(link.query))))
        if tag == "form":
            self.form = Form(given.get("method", "get"), urljoin(self.address, given.get("action", "")))
            self.buttons = []
        elif not self.form or given.get("name") == "csrfmiddlewaretoken":
            return
        elif tag == "button":
            self.buttons.append(given)
        elif tag == "option" and self.open:
            name, value = self.open["name"], given.get("value", "")
            self.form.blanks[name] = value
            if "selected" in given or (not self.form.values.get(name) and "required" in self.open):
                self.form.values[name] = value
            self.form.values.setdefault(name, value)
        elif tag in ("input", "select", "textarea") and "name" in given:
            self.open = given | {"tag": tag}
            if tag != "select":
                self._fill(given["name"], given)

    def _fill(self, name, given):
        kind, values = given.get("type"), self.form.values
        if kind in ("checkbox", "radio"):
            self.form.blanks[name] = given.get("value", "on")
            if "checked" in given or (("required" in given or kind == "radio") and name not in values):
                values[name] = self.form.blanks[name]
            return
        usual = USUAL.get(name)
        usual = usual[0] if isinstance(usual, list) else None if isinstance(usual, dict) else usual
        self.form.blanks[name] = usual or BY_TYPE.get(kind, "示例")
        values[name] = given.get("value") or (self.form.blanks[name] if "required" in given else "")

    def handle_data(self, text):
        if self.form and self.open and self.open["tag"] == "textarea" and text.strip():
            self.form.values[self.open["name"]] = text.strip()

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self.open = None
        if tag == "form" and (form := self.form):
            for button in self.buttons or [{}]:
                pressed = {button["name"]: button.get("value", "")} if "name" in button else {}
                address = urljoin(form.address, button.get("formaction", ""))
                self.forms.append(
                    Form(
                        form.method, address, form.values | pressed, form.blanks, button.get("value", "")[:8]
                    )
                )
            self.form = None


class Portal:
    def __init__(self, stage):
        self.stage, self.faults = stage, Faults()
        self.clients = {name: stage.world.portal(user) for name, user in stage.users.items()}
        self.seen, self.accepted = set(), {}

    def fuzz(self):
        for address, (methods, body) in TABLE.items():
            if address.startswith("/api/") or ONLY not in address:
                continue
            url, sent = self.stage.filled([address, body])
            for method in ("get",) if methods["get"] else ("post",):
                # The first finds most of the forms. Other roles are shown other buttons.
                for caller in likeliest_first(methods[method] or ())[: 1 if EFFORT == 1 else 3]:
                    self._explore(caller, Form(method, url, sent, ANY_QUERY))

    def _explore(self, caller, first):
        forms = deque([first])
        while forms:
            form = forms.popleft()
            is_new = (key := self.key(form)) and key not in self.seen
            self.seen.add(key)
            values = self.filled(form.values)
            # As it stands, a form leads to those of its next step.
            if form is first or (is_new and EFFORT > 1):
                forms += self._forms_after(caller, form, values, key)
            if is_new and (EFFORT > 1 or form is not first or form.method == "post"):
                for spoiled in self._spoiled(form, values, key):
                    self.send(caller, form, spoiled)

    def _forms_after(self, caller, form, values, key):
        answer, was_redirected = self.send(caller, form, values)
        if form.method == "post":
            self.accepted[key] = answer.status_code == 200 and "notice error" not in self.text(answer)
            if was_redirected:  # What that led to has been undone.
                return []
        here = f"{answer.request['PATH_INFO']}?{answer.request['QUERY_STRING']}".rstrip("?")
        return Page(here, self.text(answer)).forms

    def filled(self, values):
        """Only what was written here: a page's own values may hold braces."""
        return {name: self.stage.filled(v) if v in ("{soon}", "{today}") else v for name, v in values.items()}

    @staticmethod
    def text(answer):
        return answer.text if answer.get("Content-Type", "").startswith("text/html") else ""

    @staticmethod
    def key(form):
        try:
            route = resolve(urlsplit(form.address).path).route
        except Resolver404:
            return None
        return form.method, route, form.button, *sorted(form.values)

    def _spoiled(self, form, values, key):
        fields, ways = self.filled(form.blanks) | {name: old for name, old in values.items() if old}, []
        for name, old in fields.items():
            news = (*hostile.like(old), [old, "x"], b"\xff\0", b"", hostile.MISSING)
            ways += [hostile.replaced(values | {name: old}, [name], new) for new in news]
        # The more fields it has, the more there is to spoil.
        return some(ways, 1 + len(values) // 10, key)

    def send(self, caller, form, values):
        """Returns the last answer, and whether it was reached by a redirect."""
        client = self.clients[caller]
        client.raise_request_exception, cookies, hops = False, deepcopy(client.cookies), 0
        changed = {name: value for name, value in values.items() if form.values.get(name) != value}
        with self.faults.watching((form.method, form.address, caller, changed, values)):
            answer = submit(client, form, values)
            # What was accepted must also be fit to show.
            while answer.get("Location", "").startswith("/") and hops < 3:
                answer, hops = client.get(answer["Location"]), hops + 1
        client.cookies = cookies
        return answer, bool(hops)


def submit(client, form, values):
    files = {name: SimpleUploadedFile("sent.csv", v) for name, v in values.items() if type(v) is bytes}
    if files and form.method == "post":
        texts = {name: v.replace("\ud800", "?") for name, v in values.items() if type(v) is str}
        return client.post(form.address, values | texts | files)
    # Half a surrogate pair travels as the bytes that a careless encoder makes of it.
    encoded = urlencode(values, doseq=True, errors="surrogatepass")
    if form.method == "post":
        return client.post(form.address, encoded, "application/x-www-form-urlencoded")
    return client.get(urlsplit(form.address).path, QUERY_STRING=encoded)


def likeliest_first(callers):
    likeliest = [name for name in ("owner", "steward", "approver", "admin", "security") if name in callers]
    return likeliest + sorted(set(callers) - {"partner", *likeliest})
