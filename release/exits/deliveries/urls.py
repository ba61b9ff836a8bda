from django.urls import path

from release.exits.deliveries import actions, api, views

endpoints = [
    path("deliveries", api.Deliveries.as_view()),
    path("deliveries/<uuid:id>", api.OneDelivery.as_view()),
    path("deliveries/<uuid:id>/batches", api.Batches.as_view()),
    path("deliveries/<uuid:id>/retry", api.Retry.as_view()),
    path("deliveries/<uuid:id>/end", api.End.as_view()),
    path("deliveries/<uuid:id>/abandon", api.Abandon.as_view()),
]
pages = [
    path("deliveries", views.index, name="deliveries"),
    path("publications/<uuid:name>/deliver", views.new, {"kind": "publication"}, name="deliver_publication"),
    path("series/<uuid:name>/deliver", views.new, {"kind": "series"}, name="deliver_series"),
    path("datasets/<slug:name>/deliver", views.new, {"kind": "dataset"}, name="deliver_dataset"),
    path("deliveries/<uuid:id>", views.detail, name="delivery"),
    path("deliveries/<uuid:id>/retry", views.act, {"action": actions.retry}, name="retry_delivery"),
    path("deliveries/<uuid:id>/end", views.act, {"action": actions.end}, name="end_delivery"),
    path("deliveries/<uuid:id>/abandon", views.act, {"action": actions.abandon}, name="abandon_delivery"),
]
