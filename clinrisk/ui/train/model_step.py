"""Step 5: the model and its settings."""

from functools import partial
from typing import Any, get_args

import streamlit as st

from clinrisk import catalog
from clinrisk.jobs.supervisor import keep_running
from clinrisk.settings import KIND_NAMES, Settings
from clinrisk.training.device import choose_device
from clinrisk.training.recipe import choose_settings, ineffective_settings
from clinrisk.ui.train.setup import Setup
from clinrisk.ui.widgets import bound
from clinrisk.workspace import queue
from clinrisk.workspace.models import check_name

KIND_NOTES = {
    "attentive": "Learns how answers interact, and can show what it looks at.",
    "nonnegative": "A ticked option can only add to the risk.",
    "logistic": "The standard baseline. The others are always compared with it.",
}
ADVANCED = {
    "preset": "Preset",
    "width": "Size (width)",
    "members": "Networks to average",
    "loss": "Loss",
    "alpha": "Alpha",
    "gamma": "Gamma",
    "optimizer": "Optimizer",
    "learning_rate": "Learning rate",
    "epochs": "Epochs, at most",
    "seed": "Seed",
}


def _chosen(setup: Setup) -> dict[str, Any]:
    """The settings that the user set and that apply to the chosen model."""
    given = {name: value for name, value in setup.settings.items() if value is not None}
    unused = ineffective_settings(given.get("model", "attentive"), given.get("loss", "focal"))
    return {name: value for name, value in given.items() if name not in unused}


def _setting(setup: Setup, name: str, default: object = None) -> dict[str, Any]:
    value = setup.settings.get(name, default)
    return bound(f"train-{name}", value, partial(setup.settings.__setitem__, name))


def draw(setup: Setup) -> str | None:
    st.radio(
        "Kind of model",
        list(KIND_NOTES),
        format_func=lambda kind: KIND_NAMES[kind][0].upper() + KIND_NAMES[kind][1:],
        captions=list(KIND_NOTES.values()),
        **_setting(setup, "model", "attentive"),
    )
    name = setup.model_name()
    st.text_input("Name", width=340, **bound("train-name", name, partial(setattr, setup, "name")))
    if replaced := catalog.current().get(name):
        st.caption(f"It will be compared with {replaced}, and replaces it if you publish.")
    outcome = setup.inspection().cohort.outcome
    resolve = partial(choose_settings, rows=len(outcome), outcome_mean=outcome.mean())
    with st.expander("Advanced"):
        _draw_advanced(
            setup, resolve({k: v for k, v in _chosen(setup).items() if k in ("model", "preset")})
        )
    device = choose_device(setup.device)
    st.write(f"It will train on: **{device.description}**.")
    if device.advice:
        st.info(device.advice)
    check_name(name)
    resolve(_chosen(setup))
    return None


def _draw_advanced(setup: Setup, defaults: Settings) -> None:
    unused = ineffective_settings(defaults.model, setup.settings.get("loss") or "focal")
    with st.container(horizontal=True):
        for name, label in ADVANCED.items():
            default = getattr(defaults, name)
            arguments = _setting(setup, name)
            arguments.update(placeholder=str(default), width=190, disabled=name in unused)
            if isinstance(default, str):
                options = get_args(Settings.model_fields[name].annotation)
                st.selectbox(label, options, index=None, **arguments)
            elif isinstance(default, int):
                st.number_input(label, value=None, step=1, **arguments)
            else:
                st.number_input(label, value=None, step=default / 5, format="%g", **arguments)
        arguments = bound("train-device", setup.device, partial(setattr, setup, "device"))
        st.selectbox("Device", ["auto", "cpu"], width=190, **arguments)


def submit(setup: Setup, admin: str) -> int:
    assert setup.upload
    name, schema = setup.model_name(), setup.schema()
    request = {
        "name": name,
        "schema": schema.model_dump(mode="json"),
        "settings": _chosen(setup),
        "device": setup.device,
        "confirmations": setup.confirmed(),
    }
    job = queue.add_job(
        "train", f"train {name} on {setup.upload.name}", request, setup.upload, admin
    )
    keep_running()
    return job
