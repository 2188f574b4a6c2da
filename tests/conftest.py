"""The Python tests here drive a finished build: HEDDLE_BUILD_DIR, or else build/."""

import json
import os
from pathlib import Path

import jsonschema
import pytest

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def build():
    return ROOT / os.environ.get("HEDDLE_BUILD_DIR", "build")


@pytest.fixture(scope="session")
def schema():
    document = json.loads((ROOT / "schema/heddle.schema.json").read_text())
    jsonschema.Draft7Validator.check_schema(document)
    return jsonschema.Draft7Validator(document)
