import pytest

from engine.recognizer import Recognizer


@pytest.fixture(scope="package")
def shipped():
    return Recognizer.load()
