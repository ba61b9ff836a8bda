"""How much a request may carry."""

# Django's default would write a large upload to disk in clear text.
FILE_UPLOAD_HANDLERS = ["django.core.files.uploadhandler.MemoryFileUploadHandler"]
DATA_UPLOAD_MAX_MEMORY_SIZE = 2**20
# The schema editor posts several fields for each of up to 1,000 columns.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 12_000
MAX_UPLOAD_BYTES = 2**30
FILE_UPLOAD_MAX_MEMORY_SIZE = MAX_UPLOAD_BYTES + DATA_UPLOAD_MAX_MEMORY_SIZE
