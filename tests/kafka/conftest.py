import pytest

from tests.kafka.certificates import Authority
from tests.kafka.secured import SecuredBroker
from tests.kafka.site import Site
from tests.support.needs import program


@pytest.fixture(scope="package")
def secured(tmp_path_factory):
    program("java")
    with SecuredBroker(tmp_path_factory.mktemp("secured")) as broker:
        yield broker
        broker.kill()  # quicker than a clean stop


@pytest.fixture(scope="session")
def stranger(tmp_path_factory):
    """An authority that the broker does not know."""
    return Authority(tmp_path_factory.mktemp("stranger"))


@pytest.fixture
def site(secured, tmp_path):
    with Site(secured, tmp_path) as site:
        yield site
