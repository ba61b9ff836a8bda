from rest_framework import serializers

from gateway.roles import Role
from gateway.web.api import UploadEndpoint, operation
from release.data.datasets.permissions import dataset_named
from release.data.revisions import actions


class NewRevision(serializers.Serializer):
    schema = serializers.FileField(help_text="The whole schema, as it is to be.")
    reason = serializers.CharField(max_length=500)


class ProposedRevision(serializers.Serializer):
    approval = serializers.UUIDField(source="id", help_text="The id to decide.")


class Revisions(UploadEndpoint):
    @operation(Role.STEWARD, body=NewRevision, response=ProposedRevision, status=201, uploads=True)
    def post(self, slug: str) -> object:
        """Propose a wider schema. Once it is approved, poll the dataset until it is `ready` again."""
        dataset = dataset_named(self.actor, slug)
        actions.check_may_revise(self.actor, dataset)
        sent = self.body
        return actions.propose(
            actor=self.actor, dataset=dataset, schema=sent["schema"].read(), reason=sent["reason"]
        )
