"""A lookup, a batch and a query. Set API, CLIENT_ID, CLIENT_SECRET and SUBJECT_ID."""

import os

import requests

API = os.environ["API"]
credentials = os.environ["CLIENT_ID"], os.environ["CLIENT_SECRET"]
token = requests.post(
    f"{API}/oauth/token", {"grant_type": "client_credentials"}, auth=credentials, timeout=30
)
token.raise_for_status()


def post(path: str, body: dict) -> dict:
    headers = {"Authorization": f"Bearer {token.json()['access_token']}"}
    response = requests.post(f"{API}/{path}", json=body, headers=headers, timeout=30)
    if not response.ok:
        raise RuntimeError("{code}: {detail}".format(**response.json()))
    return response.json()


subject = {"type": "resident_id", "id": os.environ["SUBJECT_ID"]}
terms = {"credential": "sci-tech-commissioner", "purpose": "政策申报资格核验"}
print(post("lookups", terms | {"subject": subject}))
print(post("lookups/batch", terms | {"subjects": [subject]}))
print(post("datasets/demo-experts/queries", {"statistic": "count", "group_by": ["性别"], "epsilon": "0.1"}))
