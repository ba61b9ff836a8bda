from rest_framework import serializers
from rest_framework.parsers import MultiPartParser

from gateway.errors import Invalid
from gateway.roles import Role
from gateway.web.api import Endpoint, JSONParser, operation
from release.data.datasets.api import DatasetShape
from release.data.datasets.permissions import check_steward, dataset_named
from release.data.joins import actions
from release.data.joins.stacking import MAX_SOURCES
from release.data.uploads import SheetUpload, take_upload


class NewView(SheetUpload):
    slug = serializers.SlugField(max_length=80)
    title = serializers.CharField(max_length=200)
    other = serializers.CharField(max_length=80, required=False, help_text="A dataset with the same unit.")
    file = serializers.FileField(
        required=False, help_text="Or a public code table, with its keys first or under the name `on`."
    )
    on = serializers.CharField(max_length=200, default="", help_text="The column that holds those keys.")
    stack = serializers.ListField(
        child=serializers.CharField(max_length=80),
        default=list,
        max_length=MAX_SOURCES - 1,
        help_text="Or datasets with the same columns, whose rows go under this one's.",
    )
    common_unit = serializers.BooleanField(
        default=False, help_text="With `stack`: an identifier means the same person in all of them."
    )


class Views(Endpoint):
    parser_classes = [MultiPartParser, JSONParser]

    @operation(Role.STEWARD, body=NewView, response=DatasetShape, status=202)
    def post(self, slug: str) -> object:
        """Join this dataset to another or to a code table, or stack it. The view is used like any dataset."""
        base = dataset_named(self.actor, slug)
        check_steward(self.actor, base)
        sent = self.body
        if stray := "file" not in sent and next(
            (name for name in ("sheet", "header_row") if name in sent), ""
        ):
            raise Invalid("invalid_join", actions.NEEDS_CODES, field=stray)
        return actions.create_view(
            actor=self.actor,
            base=base,
            other=dataset_named(self.actor, sent["other"]) if "other" in sent else None,
            codes=take_upload(sent) if "file" in sent else None,
            stack=[dataset_named(self.actor, name) for name in sent["stack"]],
            **{name: sent[name] for name in ("slug", "title", "on", "common_unit")},
        )
