import pytest
import requests

from tests.server.support import Client, odd_table, sky_table
from vo_agn.tap.server import running


@pytest.fixture(scope="package")
def sky():
    return sky_table()


@pytest.fixture(scope="package")
def tap(sky):
    with running({"sky": sky, "odd": odd_table()}) as url:
        yield Client(url)


@pytest.fixture
def session():
    """A session for pyvo, which leaves its responses open."""
    responses = []
    with requests.Session() as session:
        session.hooks["response"].append(lambda response, **_: responses.append(response))
        yield session
        for response in responses:
            response.close()
