from django.urls import path

from release.access.budgets import api, views

endpoints = [
    path("datasets/<slug:slug>/budget", api.BudgetStatement.as_view()),
    path("datasets/<slug:slug>/budget/horizon", api.Horizons.as_view()),
    path("datasets/<slug:slug>/budget/cohorts", api.Cohorts.as_view()),
    path("datasets/<slug:slug>/budget/allowance", api.Allowances.as_view()),
]
pages = [
    path("datasets/<slug:slug>/budget", views.budget_statement, name="budget_statement"),
    path("datasets/<slug:slug>/budget/horizon", views.horizon, name="horizon"),
    path("datasets/<slug:slug>/budget/cohorts", views.divide, name="cohorts"),
    path("datasets/<slug:slug>/budget/allowance", views.allowance, name="allowance"),
]
