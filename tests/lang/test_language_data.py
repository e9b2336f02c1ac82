import pkgutil
import subprocess
import sys

import pytest

from lexweave import lang
from lexweave.lang.language_data import LanguageData

CODES = [module.name for module in pkgutil.iter_modules(lang.__path__) if module.ispkg]


def test_every_language_package_defines_data():
    assert [code for code in CODES if lang.load_language(code) == LanguageData()] == []


@pytest.mark.parametrize("code", ["zu", "shared", "", "en.inflection"])
def test_code_without_package_has_default_data(code):
    assert lang.load_language(code) == LanguageData()


def test_only_the_requested_language_is_imported():
    script = "import sys, lexweave.lang; lexweave.lang.load_language('de'); print(*sys.modules)"
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    modules = process.stdout.decode().split()
    assert [code for code in CODES if f"lexweave.lang.{code}" in modules] == ["de"]
