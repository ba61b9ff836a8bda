"""For any other WSGI server than that of `shuzha serve`."""

import gc
import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "gateway.settings")
django.setup(set_prefix=False)

# These need the settings and the models.
from gateway.processes import pools, roles  # noqa: E402

roles.exit_unless_fit()
application = pools.application()
# A collection that walked all that has been imported would make an answer miss its deadline.
gc.freeze()
