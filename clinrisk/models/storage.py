"""Fitted members as bytes: safetensors for networks, skops for scikit-learn. Never pickle."""

import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch.overrides import TorchFunctionMode

from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Layout
from clinrisk.models.classical import Classical, Preprocessor
from clinrisk.models.ensemble import Member
from clinrisk.models.features import Features
from clinrisk.models.networks.network import Network, build_network
from clinrisk.models.probe import OtherReleaseError, Probe, installed_release
from clinrisk.spec.settings import Settings

ESTIMATORS_FILE = "estimators.skops"
PROBE_FILE = "probe.json"
# Well above the 64 bins that the settings allow.
MAX_KNOTS = 256
TRUSTED_TYPES = [
    "numpy.dtype",
    "sklearn.impute._iterative.IterativeImputer",
    "sklearn.impute._iterative._ImputerTriplet",
    "sklearn.tree._tree.Tree",
]


def _file(index: int) -> str:
    return f"member-{index + 1}.safetensors"


def save_members(members: Sequence[Member]) -> dict[str, bytes]:
    if classical := [member for member in members if isinstance(member, Classical)]:
        import skops.io

        parts = [classical[0].design.imputer, *(member.estimator for member in classical)]
        probe = Probe.of(classical).model_dump_json().encode()
        return {ESTIMATORS_FILE: skops.io.dumps(parts), PROBE_FILE: probe}
    return {
        _file(index): safetensors.torch.save(member.state_dict())
        for index, member in enumerate(members)
        if isinstance(member, Network)
    }


def load_members(
    files: dict[str, bytes], layout: Layout, encoder: Encoder, settings: Settings
) -> Sequence[Member]:
    _check_encoder(layout, encoder)
    if settings.family == "classical":
        return _load_classical(files, Features(layout, encoder))
    networks = []
    for index in range(settings.members):
        weights = safetensors.torch.load(files[_file(index)])
        with _ParameterBudget(sum(tensor.numel() for tensor in weights.values())):
            networks.append(build_network(layout, encoder, settings))
        networks[-1].load_state_dict(weights)
    return networks


class _ParameterBudget(TorchFunctionMode):
    """Stops building a network once it has far more parameters than the file has weights."""

    def __init__(self, stored: int) -> None:
        super().__init__()
        # The margin is for buffers and temporary tensors, which the file doesn't store.
        self.left = 4 * stored + 1_000_000

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func in (torch.empty, torch.zeros, torch.ones, torch.randn):
            shape = args[0] if args and isinstance(args[0], Sequence) else args
            self.left -= math.prod(shape)
            if self.left < 0:
                raise ValueError("the settings describe a larger network than the weights")
        return func(*args, **kwargs or {})


def _check_encoder(layout: Layout, encoder: Encoder) -> None:
    """Every number is padded to the most knots that any has, so one long list would be costly."""
    for item, scale in zip(layout.items, encoder.scales, strict=True):
        if len(scale.knots) > MAX_KNOTS or len(scale.shares) != len(item.categories):
            raise ValueError("an item's scale doesn't fit its question")


def _load_classical(files: dict[str, bytes], features: Features) -> list[Classical]:
    from sklearn.exceptions import InconsistentVersionWarning

    probe = Probe.model_validate_json(files[PROBE_FILE]) if PROBE_FILE in files else None
    if probe is None or probe.release == installed_release():
        return _read_estimators(files[ESTIMATORS_FILE], features)
    try:
        with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
            members = _read_estimators(files[ESTIMATORS_FILE], features)
        probe.check(members)
    except Exception as error:  # an estimator whose attributes have changed can fail in any way
        raise OtherReleaseError(
            f"This model was saved with scikit-learn {probe.release}, and the installed "
            f"{installed_release()} can't reproduce its results. Run "
            f"`pip install scikit-learn=={probe.release}`, or train it again."
        ) from error
    return members


def _read_estimators(content: bytes, features: Features) -> list[Classical]:
    # It imports all of scikit-learn, which the first page should not wait for.
    import skops.io

    imputer, *estimators = skops.io.loads(content, trusted=TRUSTED_TYPES)
    preprocessor = Preprocessor(features, imputer)
    for estimator in estimators:
        _check_trees(estimator, preprocessor.width)
    return [Classical(preprocessor, estimator) for estimator in estimators]


def _check_trees(estimator: Any, columns: int) -> None:
    """scikit-learn follows a tree's indices unchecked, so a bad one would crash the process."""
    for part in getattr(estimator, "estimators_", []):
        _check_trees(part, columns)
    if (tree := getattr(estimator, "tree_", None)) is None:
        return
    splits = np.flatnonzero(tree.children_left != -1)
    children = np.stack([tree.children_left[splits], tree.children_right[splits]])
    inside = ((children > splits) & (children < tree.node_count)).all()
    if not (tree.node_count and inside and np.isin(tree.feature[splits], range(columns)).all()):
        raise ValueError("a tree points outside itself")
