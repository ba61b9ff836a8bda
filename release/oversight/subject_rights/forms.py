from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from release.data.suppression.models import Part
from release.data.uploads import SheetForm
from release.oversight.subject_rights.requests import MAX_TEXT


def _long_text(**options: Any) -> forms.CharField:
    return forms.CharField(max_length=MAX_TEXT, widget=forms.Textarea({"rows": 4}), **options)


class CorrectionForm(forms.Form):
    parts = forms.MultipleChoiceField(
        label=_("Data concerned"), choices=Part.choices, widget=forms.CheckboxSelectMultiple
    )
    details = _long_text(label=_("What is wrong, and what is right"))


class DeletionForm(CorrectionForm):
    details = _long_text(label=_("Reason"), required=False)


class OutcomeForm(forms.Form):
    outcome = _long_text(label=_("What was corrected"), help_text=_("The subject reads this."))


class PapersForm(SheetForm):
    withdrawn = forms.BooleanField(label=_("These papers withdraw consent"), required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["file"].help_text = _(
            "CSV, XLSX or XLS, up to 5,000 rows: 身份证号 or 统一社会信用代码, 凭证编号 and 签署日期."
        )


class NumberForm(forms.Form):
    id_number = forms.CharField(label=_("ID number or credit code"), max_length=100)
