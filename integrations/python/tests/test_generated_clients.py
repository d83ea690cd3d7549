"""The OpenAPI documents must suit a client that somebody generates from them, and not only our own."""

import importlib
import json
import os
import subprocess
import sys

import pytest
from conftest import CHECKOUT


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    # The generator's own step of formatting its output takes time and changes no behaviour.
    (folder / "config.json").write_text('{"post_hooks": []}')
    for api in ("admin", "engine", "discovery"):
        command = [os.environ["OPENAPI_PYTHON_CLIENT"], "generate", "--fail-on-warning", "--meta", "none"]
        command += ["--path", CHECKOUT / f"contracts/{api}.openapi.json", "--config", "config.json"]
        subprocess.run([*command, "--output-path", f"{api}_client"], cwd=folder, check=True, timeout=120)
    sys.path.insert(0, str(folder))
    yield importlib.import_module
    sys.path.remove(str(folder))


def refs_in(schema):
    if isinstance(schema, dict):
        if "$ref" in schema:
            yield schema["$ref"].rpartition("/")[2]
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            yield from refs_in(part)


def closed_enums(schema, schemas):
    target = schemas[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    if "enum" in target:
        yield target["enum"]
    choices = schema.get("anyOf", []) + schema.get("oneOf", [])
    if {"type": "string"} in choices:
        return
    for part in [*choices, *schema.get("allOf", []), *schema.get("properties", {}).values(), schema.get("items")]:
        if part:
            yield from closed_enums(part, schemas)


@pytest.mark.parametrize(("api", "operation"), [("admin", "get_template"), ("engine", "look_up_template")])
def test_a_generated_client_reads_a_template_of_a_later_version(generated, couponry, template, listen, api, operation):
    template_id = template(schedule={"time_zone": "Europe/Berlin", "days": ["fri"]})
    later = couponry.get("/admin/v1/templates/{id}" if api == "admin" else "/v1/templates/{id}", id=template_id)
    later |= {"status": "hibernating", "applies_to": "fees", "discount": {"type": "lottery"}, "colour": "red"}
    later["schedule"]["days"] = ["fri", "holiday"]
    url, _ = listen(lambda *_: (200, {}, json.dumps(later)))

    with generated(f"{api}_client").AuthenticatedClient(url, "key") as client:
        read = generated(f"{api}_client.api.templates.{operation}").sync(template_id, client=client)
    assert read.status == "hibernating"
    assert read.to_dict()["discount"] == {"type": "lottery"}


def test_a_generated_client_reads_an_unknown_error_code_and_reason(generated):
    problem = {"type": "about:blank", "title": "Conflict", "status": 409, "detail": "No."}
    problem |= {"code": "too_lucky", "unusable": [{"reason": "too_lucky"}]}
    read = generated("engine_client.models").Problem.from_dict(problem)
    assert (read.code, read.unusable[0].reason) == ("too_lucky", "too_lucky")


@pytest.mark.parametrize("api", ["admin", "engine", "discovery"])
def test_every_enum_in_a_reply_allows_other_values(api):
    document = json.loads((CHECKOUT / f"contracts/{api}.openapi.json").read_text())
    schemas = document["components"]["schemas"]
    waiting = [name for path in document["paths"].values() for op in path.values() for name in refs_in(op["responses"])]
    in_replies = set()
    while waiting:
        if (name := waiting.pop()) not in in_replies:
            in_replies.add(name)
            waiting += refs_in(schemas[name])

    objects = [name for name in in_replies if "enum" not in schemas[name]]
    assert "Problem" in objects
    assert [(name, values) for name in objects for values in closed_enums(schemas[name], schemas)] == []
