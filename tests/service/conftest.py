import pytest

from engine.recognizer import Recognizer
from service.core import Service
from service.settings import Settings
from tests.service.serving import serving


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="session")
def shipped():
    return Recognizer.load()


@pytest.fixture
def service(tmp_path, shipped):
    opened = Service(Settings(data=tmp_path / "data"), shipped)
    yield opened
    opened.database.close()


@pytest.fixture
def twin(service):
    """What a second worker is: the same data, and caches of its own."""
    opened = Service(service.settings, service.recognizer)
    yield opened
    opened.database.close()
