from django.utils.translation import gettext_lazy as _

from release.access.listings.models import Assessment, Listing

AREAS = [(120, "listing", _("Catalogue"))]
ACTIONS = {
    "listing.assessed": _("Assessment recorded"),
    "listing.proposed": _("Listing sent for approval"),
    "listing.withdrawn": _("Listing taken back"),
    "listing.published": _("Listing published"),
    "listing.columns_mapped": _("Catalogue sheet's columns changed"),
    "listing.exported": _("Catalogue exported"),
}
DETAILS = {
    "assessed_on": _("Assessed on"),
    "conclusion": _("Conclusion"),
    "sharing_class": _("Sharing class"),
    "headings": _("Headings"),
    "listings": _("Listings"),
}
VALUES = {
    "listing:kind": Assessment.Kind.choices,
    "conclusion": Assessment.Conclusion.choices,
    "sharing_class": Listing._meta.get_field("sharing_class").flatchoices,
}
OBJECTS = {"assessment": _("Assessment"), "listing": _("Listing")}
