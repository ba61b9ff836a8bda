"""Partner systems for a steward to choose from. Stewards know them by name, and never see client IDs."""

from accounts.partners.models import Partner


def partner_choices() -> list[tuple[str, str]]:
    partners = Partner.objects.filter(is_active=True).select_related("organization").order_by("name")
    return [(partner.client_id, f"{partner.name} · {partner.organization}") for partner in partners]
