"""Synthetic linked tables: parents with their children, under one unit and one charge."""

from gateway.messages import Message
from release.privacy.linked.drawing import Release, draw
from release.privacy.linked.families import with_unit
from release.privacy.linked.layout import Node, Source
from release.privacy.linked.planning import LinkedPlan, plan
from release.privacy.linked.rehearsal import rehearse, sources_of

__all__ = [
    "NAME",
    "TITLE",
    "LinkedPlan",
    "Node",
    "Release",
    "Source",
    "draw",
    "plan",
    "rehearse",
    "sources_of",
    "with_unit",
]

NAME = "linked"
TITLE = Message("Synthetic linked tables")
