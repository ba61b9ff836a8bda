"""Surveys whose answers are randomized on the respondent's device."""
