from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from accounts.approvals import actions, timeline
from accounts.approvals.kinds import Topic
from accounts.approvals.models import MOST_ADDED_APPROVERS, STAND_IN_STATUSES, Approval, Chain, Level, StandIn
from accounts.approvals.permissions import may_read_reasons
from gateway.web.api import PageQuery


class Reason(serializers.Serializer):
    reason = serializers.CharField(max_length=2000, allow_blank=True, default="")


class RevisedDecision(Reason):
    revision = serializers.IntegerField(default=1, help_text="The revision that you read.")


class RequestChange(serializers.Serializer):
    terms = serializers.DictField(default=dict, help_text="Those that change. The rest stay as they were.")
    note = serializers.CharField(max_length=2000, allow_blank=True, default="")


class OwnRequestQuery(PageQuery):
    state = serializers.ChoiceField(Approval.State.choices, required=False)
    target_id = serializers.UUIDField(required=False, help_text="Such as a grant's or a publication's id.")


class LevelShape(serializers.ModelSerializer):
    organization_name = serializers.CharField(source="organization.name", default=None, allow_null=True)

    class Meta:
        model = Level
        fields = ["position", "tier", "organization_name", "role", "is_last", "is_vacant"]


class ApprovalShape(serializers.ModelSerializer):
    kind = serializers.CharField(source="kind_name")
    reason = serializers.SerializerMethodField()
    level = LevelShape(help_text="Where it waits, or where it was closed.")

    class Meta:
        model = Approval
        fields = [
            *("id", "kind", "subtype", "target_id", "summary", "requester_name", "state", "reason"),
            *("revision", "level", "awaits_changes", "created_at"),
        ]

    def get_reason(self, approval: Approval) -> str:
        return approval.reason if may_read_reasons(self.context["actor"], approval) else ""


class TermShape(serializers.Serializer):
    name = serializers.CharField()
    value = serializers.CharField()


class TimelineEntry(serializers.Serializer):
    kind = serializers.CharField()
    revision = serializers.IntegerField()
    title = serializers.CharField()
    tier = serializers.ChoiceField(Level.Tier.choices, allow_null=True, help_text="Null for a submission.")
    state = serializers.ChoiceField(timeline.STATES)
    at = serializers.DateTimeField(allow_null=True)
    by = serializers.CharField()
    on_behalf_of = serializers.CharField(help_text="The principal, if a stand-in decided.")
    reason = serializers.CharField()
    remark = serializers.CharField()
    vacant = serializers.BooleanField(help_text="Nobody can decide it now.")


class ApprovalInFull(ApprovalShape):
    terms = serializers.SerializerMethodField(help_text="In words, as the portal shows them.")
    timeline = serializers.SerializerMethodField()

    class Meta(ApprovalShape.Meta):
        fields = [*ApprovalShape.Meta.fields, "terms", "timeline"]

    @extend_schema_field(TermShape(many=True))
    def get_terms(self, approval: Approval) -> Any:
        facts = actions.read_facts(actor=self.context["actor"], approval=approval)
        return [{"name": str(name), "value": str(value)} for name, value in facts if value]

    @extend_schema_field(TimelineEntry(many=True))
    def get_timeline(self, approval: Approval) -> Any:
        return TimelineEntry(timeline.of_approval(self.context["actor"], approval), many=True).data


class VacancyShape(LevelShape):
    approval = serializers.UUIDField(source="approval_id")
    kind = serializers.CharField(source="approval.kind_name")
    requester_name = serializers.CharField(source="approval.requester_name")

    class Meta(LevelShape.Meta):
        fields = ["approval", "kind", "requester_name", *LevelShape.Meta.fields, "opened_at"]


class TopicShape(serializers.Serializer):
    name = serializers.CharField()
    title = serializers.CharField()
    kinds = serializers.ListField(child=serializers.CharField())
    grades = serializers.SerializerMethodField(help_text="From the lowest.")
    has_epsilon = serializers.BooleanField()
    has_subtypes = serializers.BooleanField()

    def get_grades(self, topic: Topic) -> list[str]:
        return [grade for grade, _label in topic.grades]


class ChainTerms(serializers.Serializer):
    topic = serializers.CharField(max_length=30)
    subtype = serializers.CharField(max_length=100, allow_blank=True, default="")
    from_grade = serializers.CharField(max_length=20, allow_blank=True, default="")
    from_epsilon = serializers.DecimalField(12, 6, min_value=0, allow_null=True, default=None)
    unit = serializers.BooleanField(default=False)
    organization = serializers.BooleanField(default=False)
    steward = serializers.BooleanField(default=False)
    security = serializers.BooleanField(default=False)
    approvers = serializers.IntegerField(min_value=0, max_value=MOST_ADDED_APPROVERS, default=0)
    replaces = serializers.UUIDField(allow_null=True, default=None, help_text="The id of a chain in force.")


class ChainShape(serializers.ModelSerializer):
    topic = serializers.CharField(source="topic_name")
    from_epsilon = serializers.SerializerMethodField()

    class Meta:
        model = Chain
        fields = [
            *("id", "topic", "subtype", "from_grade", "from_epsilon"),
            *("unit", "organization", "steward", "security", "approvers"),
        ]

    def get_from_epsilon(self, chain: Chain) -> str | None:
        return chain.from_epsilon or None


class StandInTerms(serializers.Serializer):
    deputy = serializers.CharField(max_length=40, help_text="A username.")
    organization = serializers.UUIDField(
        allow_null=True, default=None, help_text="The top of its tree. Null for the department."
    )
    starts_on = serializers.DateField()
    ends_on = serializers.DateField()


class StandInShape(serializers.ModelSerializer):
    principal = serializers.CharField(source="principal.username")
    deputy = serializers.CharField(source="deputy.username")
    state = serializers.ChoiceField(STAND_IN_STATUSES, source="status")

    class Meta:
        model = StandIn
        fields = ["id", "principal", "deputy", "organization", "starts_on", "ends_on", "state"]
