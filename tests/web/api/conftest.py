from uuid import uuid4

import httpx
import pytest

from clinrisk.workspace import tokens


@pytest.fixture
def api(server):
    """A local caller with no token."""
    base = f"{server[0]}/api/v1/models/"
    with httpx.Client(base_url=base, trust_env=False, timeout=120) as client:
        yield client


@pytest.fixture
def with_token(api):
    api.headers["Authorization"] = f"Bearer {tokens.add_token(uuid4().hex, 'test')}"
