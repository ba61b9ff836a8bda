from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.approvals.serializers import Reason
from gateway.web.serializer_forms import Input, SerializerForm
from release.exits.publications.models import CHOSEN_GROUNDS


class WithdrawalForm(SerializerForm, serializer=Reason):
    reason = Input(_("Reason"), rows=2, required=True)


class GroundForm(forms.Form):
    reason = forms.ChoiceField(
        label=_("Reason"),
        help_text=_(
            "Needed to reject or withdraw. The choices are fixed, because you have seen the true data."
        ),
        choices=[("", "—"), *((ground.value, ground.label) for ground in CHOSEN_GROUNDS)],
        required=False,
    )

    def clean(self) -> None:
        """Free text can only have come from the page as it was before the request was approved."""
        if self.errors.pop("reason", None):
            message = _(
                "The request was approved while you had this page open, so nothing was done. You wrote: "
                "%(reason)s"
            )
            raise forms.ValidationError(message, params={"reason": self.data["reason"][:2000]})
