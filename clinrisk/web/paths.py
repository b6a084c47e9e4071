"""The paths of Streamlit's own routes, and of ours."""

import streamlit as st
from starlette.types import Scope

INTERNAL = "/_stcore/"
HEALTH = "/_stcore/health"
HOST_CONFIG = "/_stcore/host-config"
UPLOADS = "/_stcore/upload_file/"
DOWNLOADS = "/media/"
API = "/api"
COOKIE = "/_clinrisk/cookie"


def base_path() -> str:
    """The prefix of every route, which is empty unless `server.baseUrlPath` is set."""
    base = st.get_option("server.baseUrlPath").strip("/")
    return f"/{base}" if base else ""


def path_in_app(scope: Scope) -> str:
    return scope["path"].removeprefix(scope.get("root_path", "")).removeprefix(base_path())
