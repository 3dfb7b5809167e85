import pytest

from tests.support.cluster import Cluster


@pytest.fixture
def cluster(brokers, tmp_path):
    with Cluster(brokers, tmp_path) as cluster:
        yield cluster
