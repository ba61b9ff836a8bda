"""The methods on offer. A new one is one file and one line here."""

from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy import adaptive, bayes, counts, federated, laplace, lda, masked, pca, regression, rules
from release.privacy.filtered import with_filter
from release.privacy.learning import learners
from release.privacy.local import rehearsal
from release.privacy.method import Method

_MODULES = (adaptive, bayes, counts, pca, lda, laplace, rules)
METHODS: dict[str, Method] = {
    method.name: with_filter(method)
    for method in (*(module.METHOD for module in _MODULES), *learners.ALL, masked.METHOD)
}
# For `shuzha trial` alone: in real use the gateway never holds the rows of the first two, and the last is a
# question.
REHEARSALS = {method.name: method for method in (federated.METHOD, rehearsal.METHOD, regression.METHOD)}


def get_method(name: str) -> Method:
    if not isinstance(name, str) or name not in METHODS:
        raise Invalid(
            "unknown_method",
            Message(
                "There is no method “%(name)s”. Choose one of: %(known)s.",
                name=name,
                known=", ".join(METHODS),
            ),
            field="method",
        )
    return METHODS[name]
