"""A lookup, its receipt and a query. Set GATEWAY, CLIENT_ID, CLIENT_SECRET, MESSAGE_KEY and SUBJECT_ID."""

import json
import os

import shuzha

with shuzha.Client(
    os.environ["GATEWAY"],
    client_id=os.environ["CLIENT_ID"],
    client_secret=os.environ["CLIENT_SECRET"],
    message_key=os.environ.get("MESSAGE_KEY", ""),
) as client:
    subject = {"type": "resident_id", "id": os.environ["SUBJECT_ID"]}
    answer = client.look_up("sci-tech-commissioner", "政策申报资格核验", subject)
    print(json.dumps(answer))
    print(json.dumps(client.check_receipt(answer["receipt"], subject)))
    query = {"statistic": "count", "group_by": ["性别"], "epsilon": "0.1"}
    print(json.dumps(client.call("datasets/demo-experts/queries", query)))
