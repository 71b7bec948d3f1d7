"""`make manapool-spec`: a pytest plugin that holds the sandbox's Mana Pool traffic to an OpenAPI spec.

Requests are held to it strictly, so a field that it doesn't name is an error. The sandbox's own replies and webhook
deliveries are checked too, but not a reply that a test has spoilt with a fault.
"""

import json
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from cardsync.vendors.manapool.wire import CONTRACT
from cardsync_sandbox.manapool.api import ManaPool
from cardsync_sandbox.vendor import pattern

# What sellers report of versions after 0.25.0. Each is checked only against a spec that has it.
LATER_PARAMETERS = {"cursor", "languages"}
LATER_FIELDS = {"skipped", "pagination", "next_cursor", "error"}
LATER_STATUSES = {"429"}


class Spec:
    def __init__(self, document):
        self.document = document

    def operation(self, method, path):
        """Its name, its description and the path's parameters, or None. A fixed path wins over one with a parameter."""
        for template in sorted(self.document["paths"], key=lambda each: each.count("{")):
            described = self.document["paths"][template].get(method.lower())
            if described and (match := pattern(template).fullmatch(path)):
                names = [part[1:-1] for part in template.split("/") if part.startswith("{")]
                return f"{method} {template}", described, dict(zip(names, match.groups(), strict=True))
        return None

    def request_errors(self, operation, given, headers, body):
        """`given` has the parameters of the path and the query."""
        declared = {each["name"]: each for each in map(self._resolved, operation.get("parameters", ()))}
        for name in given.keys() - declared.keys() - LATER_PARAMETERS:
            yield f"there is no parameter {name}"
        for name, parameter in declared.items():
            value = headers.get(name) if parameter["in"] == "header" else given.get(name)
            if value is not None:
                yield from self._errors(parameter["schema"], _typed(value, parameter["schema"]), name)
            elif parameter.get("required"):
                yield f"{name} is missing"
        # Version 0.25.0 names a scheme that it doesn't define.
        schemes = self.document["components"].get("securitySchemes", {})
        ways = operation.get("security", ())
        if ways and not any(all(name in schemes and schemes[name]["name"] in headers for name in way) for way in ways):
            yield "it has no credentials"
        if schema := self._json_schema(operation.get("requestBody", {})):
            yield from self._errors(schema, body, "body")
            yield from (f"there is no field {name}" for name in self._unnamed(schema, body))
        elif body is not None:
            yield "it takes no body"

    def reply_errors(self, operation, status, body):
        if schema := self._json_schema(operation["responses"].get(str(status), {})):
            body = json.loads(json.dumps(body))
            # Sellers have seen this one error without its status.
            if status == 409 and body.get("error") == "order_released":
                body.setdefault("status", status)
            for name, holder in list(self._unnamed(schema, body).items()):
                if name in LATER_FIELDS:
                    del holder[name]
            # Sellers have seen objects among an error's details.
            if status >= 400 and "details" in body and any(self._errors(schema, body, "reply")):
                body["details"] = list(map(str, body["details"]))
            yield from self._errors(schema, body, f"the {status} reply")
        elif str(status) not in LATER_STATUSES:
            yield f"there is no {status} reply"

    def delivery(self):
        """The description of the request that announces an order."""
        callback = self.document["paths"]["/webhooks/register"]["put"]["callbacks"]["order_created"]
        return next(iter(callback.values()))["post"]

    def _errors(self, schema, value, what):
        whole = {**schema, "components": self.document["components"]}
        for error in Draft202012Validator(whole, format_checker=Draft202012Validator.FORMAT_CHECKER).iter_errors(value):
            yield f"{what}{error.json_path[1:]}: {error.message[:200]}"

    def _unnamed(self, schema, value):
        """Each field that the schema doesn't name, with the object that has it."""
        schema, found = self._resolved(schema), {}
        if isinstance(value, list):
            for item in value:
                found |= self._unnamed(schema.get("items", {}), item)
        elif isinstance(value, dict) and (named := schema.get("properties")):
            for name, inner in value.items():
                found |= self._unnamed(named[name], inner) if name in named else {name: value}
        return found

    def _json_schema(self, described):
        return self._resolved(described).get("content", {}).get("application/json", {}).get("schema")

    def _resolved(self, part):
        if "$ref" not in part:
            return part
        _, _, kind, name = part["$ref"].split("/")
        return self.document["components"][kind][name]


def _typed(given, schema):
    """A query's parameter comes as the list of its values."""
    if schema.get("type") == "array":
        return [_typed(each, schema["items"]) for each in given]
    [text] = given if isinstance(given, list) else [given]
    if schema.get("type") in ("integer", "number"):
        with suppress(ValueError):
            return int(text)
    return text


class Checker:
    def __init__(self, spec):
        self.spec, self.checked, self.errors = spec, Counter(), Counter()

    @pytest.fixture(autouse=True)
    def watch_mana_pool(self, request, monkeypatch):
        if request.node.get_closest_marker("off_spec"):
            return
        record, apply, signed = ManaPool.record, ManaPool.apply, ManaPool.signed

        def recording(vendor, sent):
            record(vendor, sent)
            if found := self.spec.operation(sent.method, sent.path):
                name, operation, parts = found
                self.note(name, self.spec.request_errors(operation, parts | sent.lists, sent.headers, sent.body))
            else:
                self.errors[f"{sent.method} {sent.path}: there is no such call"] += 1

        def applying(vendor, sent):
            reply = apply(vendor, sent)
            if found := self.spec.operation(sent.method, sent.path):
                errors = self.spec.reply_errors(found[1], reply.status, json.loads(reply.content))
                self.note(f"{found[0]}, {reply.status} reply", errors)
            return reply

        def signing(vendor, body, event="order_created"):
            headers = signed(vendor, body, event)
            if event == "order_created":
                self.note("webhook", self.spec.request_errors(self.spec.delivery(), {}, headers, json.loads(body)))
            return headers

        for name, watched in {"record": recording, "apply": applying, "signed": signing}.items():
            monkeypatch.setattr(ManaPool, name, watched)

    def note(self, what, errors):
        self.checked[what] += 1
        self.errors.update(f"{what}: {error}" for error in errors)

    def pytest_sessionfinish(self, session):
        self.errors.update(f"{call}: no test sent it" for call in CONTRACT.paths.values() if not self.checked[call])
        session.exitstatus = session.exitstatus or int(bool(self.errors))

    def pytest_terminal_summary(self, terminalreporter):
        terminalreporter.section(f"Mana Pool's spec {self.spec.document['info']['version']}")
        for what, count in [*sorted(self.checked.items()), *self.errors.most_common(50)]:
            terminalreporter.line(f"{count:>6,}  {what}", red=what in self.errors)
        terminalreporter.line(f"{self.checked.total():,} were checked, with {self.errors.total():,} errors.")


def pytest_addoption(parser):
    parser.addoption("--manapool-spec", type=Path, required=True, help="The path of Mana Pool's openapi.json")


def pytest_configure(config):
    path = config.getoption("manapool_spec")
    try:
        config.pluginmanager.register(Checker(Spec(json.loads(path.read_bytes()))))
    except (OSError, ValueError) as error:
        raise pytest.UsageError(f"{path} can't be read as JSON: {error}") from None
