import httpx
import pytest


@pytest.fixture
def api(server):
    base = f"{server[0]}/api/v1/models/"
    with httpx.Client(base_url=base, trust_env=False, timeout=120) as client:
        yield client
