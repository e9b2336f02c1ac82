"""Run a test in a classic session and through Spark Connect."""

import pytest

on_both_sessions = pytest.mark.parametrize("session", ["spark", "connect_spark"], indirect=True)
