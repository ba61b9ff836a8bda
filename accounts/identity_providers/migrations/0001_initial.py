import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import gateway.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("people", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Displacement",
            fields=[
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="displacement",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Provider",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "protocol",
                    models.CharField(
                        choices=[("oidc", "OpenID Connect"), ("oauth2", "OAuth 2"), ("cas", "CAS")],
                        max_length=10,
                        verbose_name="Protocol",
                    ),
                ),
                ("title", models.CharField(max_length=40, verbose_name="Name on the login page")),
                (
                    "slug",
                    models.SlugField(
                        help_text="Letters, digits and dashes. It becomes part of the callback address.",
                        max_length=30,
                        verbose_name="Short name",
                    ),
                ),
                (
                    "issuer",
                    models.CharField(
                        help_text="The provider's base address. Bindings belong to it, so changing it leaves them behind.",
                        max_length=500,
                        verbose_name="Issuer",
                    ),
                ),
                ("client_id", models.CharField(blank=True, max_length=200, verbose_name="Client ID")),
                (
                    "client_secret",
                    gateway.fields.EncryptedField(context="provider.client_secret", default=str),
                ),
                (
                    "scope",
                    models.CharField(
                        blank=True, help_text="With spaces between.", max_length=200, verbose_name="Scopes"
                    ),
                ),
                ("login_url", models.CharField(blank=True, max_length=500, verbose_name="Login address")),
                (
                    "token_url",
                    models.CharField(
                        blank=True, max_length=500, verbose_name="Address that checks a code or ticket"
                    ),
                ),
                (
                    "profile_url",
                    models.CharField(blank=True, max_length=500, verbose_name="User information address"),
                ),
                (
                    "keys_url",
                    models.CharField(blank=True, max_length=500, verbose_name="Address of the signing keys"),
                ),
                (
                    "token_request",
                    models.CharField(
                        choices=[
                            ("basic", "Form, with the secret in HTTP Basic"),
                            ("form", "Form, with the secret in it"),
                            ("json", "JSON, with the secret in it"),
                            ("query", "GET, with the secret in the query"),
                        ],
                        default="basic",
                        max_length=10,
                        verbose_name="How to ask for a token",
                    ),
                ),
                (
                    "profile_request",
                    models.CharField(
                        choices=[
                            ("header", "GET, with the token in a Bearer header"),
                            ("query", "GET, with the token in the query"),
                            ("form", "Form, with the token in it"),
                            ("json", "JSON, with the token in it"),
                        ],
                        default="header",
                        max_length=10,
                        verbose_name="How to ask for user information",
                    ),
                ),
                (
                    "renamed",
                    models.CharField(
                        blank=True,
                        help_text="Such as client_id=appId, code=ticket.",
                        max_length=200,
                        verbose_name="Renamed parameters",
                    ),
                ),
                (
                    "token_field",
                    models.CharField(
                        blank=True,
                        help_text="If it is not access_token.",
                        max_length=200,
                        verbose_name="Field of the access token",
                    ),
                ),
                (
                    "success_when",
                    models.CharField(
                        blank=True,
                        help_text="Such as code=0,200.",
                        max_length=200,
                        verbose_name="An answer is a success when",
                    ),
                ),
                (
                    "subject_field",
                    models.CharField(
                        blank=True,
                        help_text="One that never changes. Never a name or a phone number.",
                        max_length=200,
                        verbose_name="Field of the account's identifier",
                    ),
                ),
                (
                    "name_field",
                    models.CharField(
                        help_text="Dots lead into nested fields, and | separates alternatives: data.name | data.corp.userName.",
                        max_length=200,
                        verbose_name="Field of the full name",
                    ),
                ),
                (
                    "id_number_field",
                    models.CharField(
                        help_text="Of the person who logs in.",
                        max_length=200,
                        verbose_name="Field of the ID number",
                    ),
                ),
                (
                    "phone_field",
                    models.CharField(blank=True, max_length=200, verbose_name="Field of the phone number"),
                ),
                (
                    "verified_when",
                    models.CharField(
                        blank=True,
                        help_text="Such as level=3,4. Leave it blank only if the provider verifies every account.",
                        max_length=200,
                        verbose_name="A real name is verified when",
                    ),
                ),
                (
                    "credit_code_field",
                    models.CharField(
                        blank=True,
                        help_text="Leave it blank to admit persons only.",
                        max_length=200,
                        verbose_name="Field of the credit code",
                    ),
                ),
                (
                    "organization_field",
                    models.CharField(
                        blank=True, max_length=200, verbose_name="Field of the organization's name"
                    ),
                ),
                (
                    "legal_when",
                    models.CharField(
                        blank=True,
                        help_text="Such as userType=corp.",
                        max_length=200,
                        verbose_name="An account is a legal person's when",
                    ),
                ),
                (
                    "representative_field",
                    models.CharField(
                        blank=True,
                        help_text="With it, anyone else who logs in for the legal person gets no powers in it.",
                        max_length=200,
                        verbose_name="Field of the legal representative's ID number",
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("proposed", "Awaiting confirmation"),
                            ("active", "Enabled"),
                            ("rejected", "Rejected"),
                            ("ended", "Ended"),
                        ],
                        default="proposed",
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("last_problem", gateway.fields.EncryptedField(context="provider.last_problem", null=True)),
                ("last_problem_at", models.DateTimeField(null=True)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("state__in", ["proposed", "active"])),
                        fields=("slug", "state"),
                        name="one_set_up_in_force_and_one_proposed",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Binding",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("issuer", models.CharField(max_length=500)),
                ("subject_index", models.CharField(max_length=40)),
                ("id_index", models.CharField(max_length=40)),
                ("provider_title", models.CharField(max_length=40)),
                ("organization_name", models.CharField(blank=True, max_length=120)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("used_at", models.DateTimeField()),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="bindings",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["created_at"],
                "constraints": [
                    models.UniqueConstraint(fields=("issuer", "subject_index", "id_index"), name="bound_once")
                ],
            },
        ),
    ]
