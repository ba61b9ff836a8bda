"""The calls that the tests of datasets, the ledger and publications share."""

import json

from django.core.files.uploadedfile import SimpleUploadedFile

from tests.world import ROWS, SCHEMA


def file(content, name="rows.csv"):
    return SimpleUploadedFile(name, content.encode() if isinstance(content, str) else content)


def dataset_fields(slug="people", rows=ROWS, schema=SCHEMA, **more):
    files = {"file": file(rows), "schema": file(json.dumps(schema), "schema.json")}
    return {"slug": slug, "title": "People", "epsilon": "5", "delta": "0"} | files | more


def upload(api, *args, **fields):
    return api.post("/api/v1/datasets", dataset_fields(*args, **fields), format="multipart")


def upload_version(api, rows, slug="people"):
    return api.post(f"/api/v1/datasets/{slug}/versions", {"file": file(rows)}, format="multipart")


def question(epsilon="1", **more):
    return {"dataset": "people", "method": "laplace", "epsilon": epsilon, "purpose": "研究"} | more


def ask(api, epsilon="1", *, key=None, **more):
    headers = {"Idempotency-Key": key} if key else {}
    return api.post("/api/v1/publications", question(epsilon, **more), headers=headers)


def step(api, publication_id, name, reason=""):
    return api.post(f"/api/v1/publications/{publication_id}/{name}", {"reason": reason})


def show(api, publication_id):
    return api.get(f"/api/v1/publications/{publication_id}").json()


def download(api, publication_id, format="csv"):
    return api.get(f"/api/v1/publications/{publication_id}/download", {"format": format})


def budget(api, slug="people"):
    return api.get(f"/api/v1/datasets/{slug}").json()["budget"]["epsilon"]


def refusal(response):
    return response.status_code, response.json().get("code")


def stored_files(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())
