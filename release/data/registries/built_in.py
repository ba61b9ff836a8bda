from typing import Any

from django.apps import apps as installed_apps

BUILT_IN: dict[str, dict[str, Any]] = {
    "sci-tech-commissioner": {
        "title": "科技特派员",
        "english_title": "Science and technology commissioner",
        "subject_type": "resident_id",
    },
    "high-tech-enterprise": {
        "title": "高新技术企业",
        "english_title": "High-tech enterprise",
        "subject_type": "uscc",
        "term_years": 3,
        "number_mask": "GR############",
    },
}


def add_built_in_types(apps: Any = installed_apps, **_: object) -> None:
    for slug, description in BUILT_IN.items():
        apps.get_model("credentials", "CredentialType").objects.get_or_create(slug=slug, defaults=description)
