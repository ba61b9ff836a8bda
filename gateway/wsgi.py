import gc
import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "gateway.settings")
_django = get_wsgi_application()

# These need the settings and the models.
from gateway.processes.roles import exit_unless_fit  # noqa: E402
from gateway.web.bodies import measuring_chunks  # noqa: E402

exit_unless_fit()
application = measuring_chunks(_django)
# A collection that walked all that has been imported would make an answer miss its deadline.
gc.freeze()
