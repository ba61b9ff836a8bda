"""The administrators' endpoints for accounts."""

from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from accounts.administration import directory, resets
from accounts.approvals.serializers import TermShape
from accounts.identity_providers.actions import withdraw_verification
from accounts.people.models import User
from gateway.roles import Role
from gateway.web.api import Endpoint, operation


class AccountQuery(serializers.Serializer):
    q = serializers.CharField(
        max_length=100, required=False, help_text="How the username begins, or a whole full name."
    )
    staff = serializers.BooleanField(default=False, help_text="Only those who hold a role.")
    after = serializers.CharField(max_length=40, required=False)
    before = serializers.CharField(max_length=40, required=False)
    page_size = serializers.IntegerField(min_value=1, max_value=1000, default=100)


class ListedAccount(serializers.ModelSerializer):
    roles = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = User
        fields = ["id", "username", "standing", "is_active", "roles", "last_login"]


class AccountInFull(ListedAccount):
    particulars = serializers.SerializerMethodField(help_text="In words, as the portal shows them.")

    class Meta(ListedAccount.Meta):
        fields = [*ListedAccount.Meta.fields, "particulars"]

    @extend_schema_field(TermShape(many=True))
    def get_particulars(self, user: User) -> Any:
        facts = directory.read(actor=self.context["actor"], user=user)
        return [{"name": str(name), "value": value} for name, value in facts]


class AccountStretch(serializers.Serializer):
    next = serializers.URLField(allow_null=True)
    previous = serializers.URLField(allow_null=True)
    results = ListedAccount(many=True)


class ResetProposal(serializers.Serializer):
    password = serializers.BooleanField(default=False)
    factor = serializers.BooleanField(default=False)
    reason = serializers.CharField(max_length=300, help_text="How the owner was identified.")


class ProposedReset(serializers.Serializer):
    one_time_password = serializers.CharField(allow_null=True)


class Accounts(Endpoint):
    @operation(Role.ADMIN, Role.SECURITY, query=AccountQuery, response=AccountStretch)
    def get(self) -> object:
        """Accounts in order of username. They are not counted: follow `next`."""
        asked = self.query
        kept = {name: value for name, value in asked.items() if name not in ("after", "before")}
        found = directory.stretch(actor=self.actor, size=asked.pop("page_size"), **asked)

        def link(side: str, username: str) -> str | None:
            return (
                self.request.build_absolute_uri(f"?{urlencode(kept | {side: username})}")
                if username
                else None
            )

        links = {"next": link("after", found.after), "previous": link("before", found.before)}
        return {"results": found.users, **links}


class OneAccount(Endpoint):
    @operation(Role.ADMIN, Role.SECURITY, response=AccountInFull)
    def get(self, id: UUID) -> object:
        """Whose account it is. Reading it is logged."""
        return get_object_or_404(User, id=id)


class WithdrawVerification(Endpoint):
    @operation(Role.SECURITY, response=ListedAccount)
    def post(self, id: UUID) -> object:
        """Take back a verification that went to the wrong person. The account is disabled too."""
        withdraw_verification(actor=self.actor, user=get_object_or_404(User, id=id))
        return User.objects.get(id=id)


class ProposeReset(Endpoint):
    @operation(Role.ADMIN, Role.SECURITY, body=ResetProposal, response=ProposedReset, status=202)
    def post(self, id: UUID) -> object:
        """Propose to reset a password, a second factor or both. A second administrator must approve it."""
        user = get_object_or_404(User, id=id)
        resets.check_may_propose(self.actor, user)
        password = resets.propose(actor=self.actor, user=user, **self.body)
        return {"one_time_password": password or None}
