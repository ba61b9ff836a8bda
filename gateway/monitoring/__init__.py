"""Health, metrics, logs and `shuzha doctor`."""
