"""The catalogue in the W3C's Data Catalog Vocabulary."""

from collections.abc import Sequence
from typing import Any

from django.conf import settings
from django.urls import reverse
from django.utils.translation import gettext as _
from rdflib import BNode, Graph, Literal, Namespace, URIRef
from rdflib.namespace import DCAT, DCTERMS, FOAF, RDF, RDFS, SDO, SKOS
from rdflib.term import Node

from release.access.listings.models import Listing
from release.exits.catalogue.entries import CatalogueEntry

# Dublin Core's frequencies. The values of `Frequency` are its terms.
FREQUENCY = Namespace("http://purl.org/cld/freq/")
JSON = URIRef("http://www.iana.org/assignments/media-types/application/json")
PREFIXES: dict[str, Any] = {
    "dcat": DCAT,
    "dct": DCTERMS,
    "foaf": FOAF,
    "rdfs": RDFS,
    "schema": SDO,
    "skos": SKOS,
}


def _address(path: str) -> URIRef:
    return URIRef(settings.PUBLIC_URL + path)


class _Catalogue:
    def __init__(self) -> None:
        self.graph = Graph(bind_namespaces="core")
        for prefix, namespace in PREFIXES.items():
            self.graph.bind(prefix, namespace)
        self._shared: dict[tuple[str, ...], BNode] = {}
        about = {DCTERMS.title: _("Government data catalogue"), DCTERMS.description: _("Shuzha")}
        self.root = self._describe(_address(reverse("catalogue")), DCAT.Catalog, about)
        service = {
            DCTERMS.title: _("API for partner systems"),
            DCAT.endpointURL: _address("/api/v1/"),
            DCAT.endpointDescription: _address("/api/v1/schema"),
        }
        self.service = self._describe(_address("/api/v1/"), DCAT.DataService, service)
        self.graph.add((self.root, DCAT.service, self.service))

    def _describe(self, node: Node, kind: URIRef, facts: dict[URIRef, Any]) -> Node:
        self.graph.add((node, RDF.type, kind))
        for predicate, values in facts.items():
            for value in values if isinstance(values, list) else [values]:
                self.graph.add((node, predicate, value if isinstance(value, Node) else Literal(value)))
        return node

    def _once(self, kind: URIRef, facts: dict[URIRef, str]) -> Node:
        """One node for a provider or a theme, however many listings name it."""
        return self._describe(self._shared.setdefault((kind, *facts.values()), BNode()), kind, facts)

    def _statement(self, text: str) -> Node:
        return self._describe(BNode(), DCTERMS.RightsStatement, {RDFS.label: text})

    def add(self, entry: CatalogueEntry, listing: Listing) -> None:
        provider = self._once(
            FOAF.Organization, {FOAF.name: listing.provider, DCTERMS.identifier: listing.provider_code}
        )
        items = [
            self._describe(BNode(), SDO.PropertyValue, {SDO.name: item.title, SDO.propertyID: item.name})
            for item in entry.items
        ]
        page = _address(entry.url)
        facts = {
            DCTERMS.title: listing.name,
            DCTERMS.description: listing.abstract,
            DCTERMS.identifier: listing.code,
            DCTERMS.publisher: provider,
            DCTERMS.issued: listing.published_on,
            DCTERMS.modified: listing.effective_on,
            DCTERMS.accrualPeriodicity: FREQUENCY[listing.update_frequency],
            DCTERMS.accessRights: self._statement(str(entry.sharing_class.label)),
            DCTERMS.rights: self._statement("\n".join(entry.conditions)),
            DCAT.theme: self._once(SKOS.Concept, {SKOS.prefLabel: listing.classification}),
            DCAT.keyword: [
                listing.get_data_class_display(),
                listing.get_grade_display(),
                listing.get_openness_display(),
            ],
            DCAT.landingPage: page,
            SDO.variableMeasured: items,
        }
        dataset = self._describe(URIRef(f"{page}#dataset"), DCAT.Dataset, facts)
        self.graph.add((self.root, DCAT.dataset, dataset))
        self.graph.add((self.root, DCTERMS.publisher, provider))
        if entry.is_shared:
            path = f"datasets/{entry.slug}/queries" if entry.dataset else "lookups"
            access = {
                DCAT.accessURL: _address(f"/api/v1/{path}"),
                DCAT.accessService: self.service,
                DCAT.mediaType: JSON,
            }
            self.graph.add((dataset, DCAT.distribution, self._describe(BNode(), DCAT.Distribution, access)))
            self.graph.add((self.service, DCAT.servesDataset, dataset))


def write(listed: Sequence[tuple[CatalogueEntry, Listing]], *, turtle: bool) -> bytes:
    catalogue = _Catalogue()
    for entry, listing in listed:
        catalogue.add(entry, listing)
    if turtle:
        return catalogue.graph.serialize(format="turtle", encoding="utf-8")
    # The context is inline, so a reader on a closed network has nothing to fetch.
    context = {prefix: str(namespace) for prefix, namespace in PREFIXES.items()}
    return catalogue.graph.serialize(format="json-ld", encoding="utf-8", context=context)
