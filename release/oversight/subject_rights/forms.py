from typing import Any

from django.utils.translation import gettext_lazy as _

from gateway.web.serializer_forms import Input, SerializerForm
from release.data.suppression.models import Part
from release.data.uploads import SheetForm
from release.oversight.subject_rights.consent_api import ConsentSubject, SignedSheet
from release.oversight.subject_rights.serializers import NewPetition


class CorrectionForm(SerializerForm, serializer=NewPetition):
    parts = Input(_("Data concerned"), choices=Part.choices, required=True)
    details = Input(_("What is wrong, and what is right"), rows=4, required=True)


class DeletionForm(CorrectionForm, serializer=NewPetition):
    details = Input(_("Reason"), rows=4)


class PaperConsentForm(SheetForm, serializer=SignedSheet):
    withdrawn = Input(_("These papers withdraw consent"))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["file"].help_text = _(
            "CSV, XLSX or XLS, up to 5,000 rows: 身份证号 or 统一社会信用代码, 凭证编号 and 签署日期."
        )


class NumberForm(SerializerForm, serializer=ConsentSubject):
    id_number = Input(_("ID number or credit code"))
