from django.urls import include, path

from release.archives import urls as archives
from release.catalog import urls as catalog
from release.credentials import urls as credentials
from release.drafts import views as drafts
from release.exact import urls as exact
from release.federation import urls as federation
from release.grants import urls as grants
from release.joins import api as joins_api
from release.joins import views as joins
from release.listings import urls as listings
from release.moving import urls as moving
from release.oversight import urls as oversight
from release.publications import api as publications_api
from release.publications import request_views as requesting
from release.publications import urls as publication_urls
from release.publications import views as publications
from release.publications.signing_keys import SigningKeys
from release.queries import api as queries_api
from release.queries import views as queries
from release.rosters import urls as rosters
from release.spending import api as spending_api
from release.spending import views as spending
from release.standing import api as standing_api
from release.standing import views as standing
from release.subjects import urls as subjects
from release.surveys import urls as surveys
from release.webhooks import urls as webhooks

APPS = (
    catalog,
    credentials,
    publication_urls,
    federation,
    surveys,
    grants,
    listings,
    exact,
    rosters,
    webhooks,
    archives,
    subjects,
    moving,
    oversight,
)

api = [
    *(route for app in APPS for route in app.api),
    path("publications", publications_api.Publications.as_view()),
    path("publications/quote", publications_api.Quotes.as_view()),
    path("publications/<uuid:id>", publications_api.OnePublication.as_view()),
    *(
        path(f"publications/<uuid:id>/{name}", publications_api.Decide.as_view(step=publications.STEPS[name]))
        for name in ("approve", "publish", "reject")
    ),
    path("publications/<uuid:id>/withdraw", publications_api.Withdraw.as_view()),
    path("publications/<uuid:id>/review", publications_api.Review.as_view()),
    path("publications/<uuid:id>/download", publications_api.Download.as_view()),
    path("publications/<uuid:id>/rows", publications_api.Rows.as_view()),
    path("datasets/<slug:slug>/advice", publications_api.Advice.as_view()),
    path("datasets/<slug:slug>/queries", queries_api.Ask.as_view()),
    path("datasets/<slug:slug>/queries/quote", queries_api.Quote.as_view()),
    path("datasets/<slug:slug>/queries/dummy", queries_api.DummyAnswer.as_view()),
    path("datasets/<slug:slug>/dummy", queries_api.DummyRows.as_view()),
    path("answers/<uuid:id>", queries_api.OneAnswer.as_view()),
    path("answers/<uuid:id>/losses", queries_api.Losses.as_view()),
    path("datasets/<slug:slug>/budget", spending_api.Spending.as_view()),
    path("datasets/<slug:slug>/budget/horizon", spending_api.Horizons.as_view()),
    path("datasets/<slug:slug>/budget/cohorts", spending_api.Cohorts.as_view()),
    path("datasets/<slug:slug>/views", joins_api.Views.as_view()),
    path("signing-key", publications_api.SigningKey.as_view(), name="signing_key"),
    path("signing-keys", SigningKeys.as_view()),
    path("series", standing_api.AllSeries.as_view()),
    path("series/<uuid:id>", standing_api.OneSeries.as_view()),
    path("series/<uuid:id>/approve", standing_api.Decide.as_view(approves=True)),
    path("series/<uuid:id>/reject", standing_api.Decide.as_view(approves=False)),
    path("series/<uuid:id>/end", standing_api.End.as_view()),
    path("series/<uuid:id>/latest", standing_api.Latest.as_view()),
]

urlpatterns = [
    *(route for app in APPS for route in app.pages),
    path("new-dataset", drafts.upload, name="new_dataset"),
    path("drafts/<uuid:id>", drafts.columns, name="draft"),
    path("drafts/<uuid:id>/values", drafts.domains, name="draft_domains"),
    path("datasets/<slug:slug>/budget", spending.spending, name="spending"),
    path("datasets/<slug:slug>/budget/horizon", spending.horizon, name="horizon"),
    path("datasets/<slug:slug>/budget/cohorts", spending.cohorts, name="cohorts"),
    path("datasets/<slug:slug>/join", joins.new, name="new_view"),
    path("datasets/<slug:slug>/release", requesting.choose_method, name="choose_method"),
    path("datasets/<slug:slug>/release/<slug:method_name>", requesting.new, name="new_publication"),
    path("datasets/<slug:slug>/ask", queries.ask, name="ask"),
    path("answers/<uuid:id>", queries.answer, name="answer"),
    path("answers/<uuid:id>/<int:place>/<slug:format>", queries.export, name="export_answer"),
    path("publications", publications.index, name="publications"),
    path("publications/<uuid:id>", publications.detail, name="publication"),
    path("publications/<uuid:id>/download/<slug:format>", publications.download, name="download"),
    path("publications/<uuid:id>/rows", publications.rows, name="published_rows"),
    path("series/<uuid:id>", standing.detail, name="series"),
    path("series/<uuid:id>/latest", standing.latest, name="latest_edition"),
    path("api/v1/", include(api)),
]
