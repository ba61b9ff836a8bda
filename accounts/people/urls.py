from django.urls import path

from accounts.people import account_api, staff_api
from accounts.people import account_views as account
from accounts.people import api as people_api
from accounts.people import staff_views as staff
from accounts.people import views as people

api = [
    path("me", people_api.Me.as_view()),
    path("people", people_api.RegisterPerson.as_view()),
    path("organizations", people_api.RegisterOrganization.as_view()),
    path("account", account_api.Security.as_view()),
    path("account/particulars", account_api.ChangeParticulars.as_view()),
    path("account/password", account_api.ChangePassword.as_view()),
    path("account/email", account_api.Email.as_view()),
    path("account/email/confirm", account_api.ConfirmEmail.as_view()),
    path("account/email/remove", account_api.RemoveEmail.as_view()),
    path("account/logins", account_api.Logins.as_view()),
    path("account/logins/end", account_api.EndLogins.as_view()),
    path("account/logins/<uuid:id>/end", account_api.EndLogins.as_view()),
    path("auth/forgot", account_api.Forgot.as_view()),
    path("auth/reset", account_api.ResetPassword.as_view()),
    path("users", staff_api.Accounts.as_view()),
    path("users/<uuid:id>", staff_api.OneAccount.as_view()),
    path("users/<uuid:id>/withdraw-verification", staff_api.WithdrawVerification.as_view()),
    path("users/<uuid:id>/reset", staff_api.ProposeReset.as_view()),
]
pages = [
    path("login", people.login, name="login"),
    path("login/code", people.login_code, name="login_code"),
    path("logout", people.logout, name="logout"),
    path("register", people.register, name="register"),
    path("forgot", account.forgot, name="forgot"),
    path("reset/<slug:token>", account.reset_password, name="reset_password"),
    path("confirm-email/<slug:token>", account.confirm_email, name="confirm_email"),
    path("password", account.password, name="password"),
    path("account", account.account, name="account"),
    path("account/particulars", account.change_particulars, name="particulars"),
    path("account/email", account.email, name="email"),
    path("account/email/remove", account.remove_email, name="remove_email"),
    path("account/logins/end", account.end_logins, name="end_logins"),
    path("account/logins/<uuid:id>/end", account.end_logins, name="end_login"),
    path("users", staff.index, name="users"),
    path("users/new", staff.new, name="new_staff"),
    path("users/<uuid:id>", staff.detail, name="user"),
    path("users/<uuid:id>/change", staff.change, name="change_user"),
    path("users/<uuid:id>/reset", staff.reset, name="reset_user"),
]
