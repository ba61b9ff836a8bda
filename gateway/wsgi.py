import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "gateway.settings")
application = get_wsgi_application()

from gateway.installation.roles import exit_unless_fit  # noqa: E402 (It needs the models.)

exit_unless_fit()
