from django.urls import path

from accounts.home import sections

pages = [
    path("", sections.home, name="home"),
]
