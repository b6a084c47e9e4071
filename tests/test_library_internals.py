"""Each library name that clinrisk patches or overrides still exists, and is still used.

Python accepts a patch of a name that is gone, which then silently does nothing.
"""

import inspect
import pkgutil
import re
import warnings

import pytest

from clinrisk.models.storage import TRUSTED_TYPES
from clinrisk.privacy import toolkit
from clinrisk.training.neural import dp_sgd

# Flower's own imports use deprecated parts of Click.
with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
    # These import the internal modules of Flower that carry its stream.
    from clinrisk.federated.flower import hub, member  # noqa: F401

OVERRIDES = {
    toolkit._Anonymizer: ["_find_sample_nodes", "_find_representatives"],
    toolkit._Minimizer: [
        "_generalize",
        "_remove_feature_from_generalization",
        "_attach_cells_representatives",
        "calculate_ncp",
    ],
    dp_sgd._SecretNoise: ["clip_and_accumulate", "add_noise"],
}
# A patched name, and the library module that reads it in this way.
PATCHED = [
    ("streamlit.net_util:get_external_ip", "streamlit.web.server.server_util", "net_util."),
    ("streamlit.net_util:get_internal_ip", "streamlit.web.server.server_util", "net_util."),
    ("starlette.formparsers:MultiPartParser.spool_max_size", "starlette.formparsers", "self."),
    (
        "streamlit.runtime.pages_manager:PagesManager.uses_pages_directory",
        "streamlit.runtime.pages_manager",
        "PagesManager.",
    ),
]
# Attributes that exist only on an instance, so they are looked for in the source.
ATTRIBUTES = [
    ("apt.anonymization:Anonymize", "self._anonymizer ="),
    ("apt.minimization:GeneralizeToRepresentative", "self._dt ="),
    ("apt.minimization:GeneralizeToRepresentative", "self._generalizations ="),
    ("apt.minimization:GeneralizeToRepresentative", "self.target_accuracy ="),
    ("flwr.server.superlink.fleet.grpc_bidi.grpc_client_proxy:GrpcClientProxy", "self.bridge ="),
    ("flwr.server.superlink.fleet.grpc_bidi.grpc_bridge:GrpcBridge", "def close("),
    ("opacus.optimizers:DPOptimizer", "p.summed_grad ="),
    ("opacus.optimizers:DPOptimizer", "p.grad_sample"),
]


def source_of(name):
    return inspect.getsource(pkgutil.resolve_name(name))


@pytest.mark.parametrize(("cls", "name"), [(c, n) for c, names in OVERRIDES.items() for n in names])
def test_the_library_still_calls_a_method_that_is_overridden(cls, name):
    assert name in vars(cls)
    assert hasattr(cls.__base__, name)
    assert f"self.{name}(" in inspect.getsource(cls.__base__)


@pytest.mark.parametrize(("name", "reader", "prefix"), PATCHED)
def test_the_library_still_reads_a_name_that_is_patched(name, reader, prefix):
    pkgutil.resolve_name(name)
    assert prefix + re.split("[.:]", name)[-1] in source_of(reader)


@pytest.mark.parametrize(("owner", "code"), ATTRIBUTES)
def test_an_internal_attribute_still_exists(owner, code):
    assert code in source_of(owner)


@pytest.mark.parametrize("name", TRUSTED_TYPES)
def test_a_type_that_model_files_may_hold_still_exists(name):
    assert isinstance(pkgutil.resolve_name(name), type)


# What `clinrisk.streamlit_internals` uses.
@pytest.mark.parametrize(
    ("owner", "code"),
    [
        ("runtime.runtime:Runtime", "self._session_mgr ="),
        ("runtime.runtime:Runtime", "def close_session("),
        ("runtime.runtime:Runtime", "def is_active_session("),
        ("runtime.websocket_session_manager:WebsocketSessionManager", "def list_sessions("),
        ("runtime.app_session:AppSession", "self._fragment_storage"),
        ("runtime.app_session:AppSession", "self._session_state = SessionState()"),
        ("runtime.app_session:AppSession", "def shutdown("),
        ("runtime.scriptrunner_utils.script_run_context:ScriptRunContext", "uploaded_file_mgr:"),
        ("runtime.memory_uploaded_file_manager:MemoryUploadedFileManager", "def remove_file("),
        ("runtime.media_file_manager:MediaFileManager", "def remove_orphaned_files("),
        ("runtime.media_file_manager:MediaFileManager", "def read_file("),
        ("runtime.memory_media_file_storage", "_calculate_file_id(file_data, mimetype, filename)"),
        ("runtime.app_session:AppSession", "self._client_state = client_state"),
        ("runtime.app_session:AppSession", "self._scriptrunner = None"),
        ("runtime.state.safe_session_state:SafeSessionState", "self._state."),
        ("runtime.state.safe_session_state:SafeSessionState", "with self._lock:"),
        ("runtime.state.session_state:SessionState", "self._new_widget_state.widget_metadata"),
        ("runtime.runtime_util", '"server.maxWidgetStateSize"'),
        ("web.server.starlette.starlette_server", "ws_max_size = get_max_message_size_bytes()"),
    ],
)
def test_streamlit_still_has_what_the_limits_on_memory_use(owner, code):
    assert code in source_of(f"streamlit.{owner}")
