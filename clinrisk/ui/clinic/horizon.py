"""The control that shortens a forecast's horizon."""

from collections.abc import Callable

import streamlit as st

from clinrisk.spec.card import Card
from clinrisk.spec.schema import Outcome
from clinrisk.ui.widgets import bound


def choose_horizon(
    card: Card, outcome: Outcome, key: str, chosen: float | None, changed: Callable[[float], None]
) -> None:
    """It offers only the times at which the model was measured."""
    times = [
        *(earlier.time for earlier in card.development.earlier_horizons),
        outcome.follow_up_needed,
    ]
    if len(times) > 1:
        st.selectbox(
            "Horizon",
            times,
            format_func=lambda time: f"Within {outcome.duration(time)}",
            label_visibility="collapsed",
            filter_mode=None,
            width=220,
            **bound(key, chosen if chosen in times else times[-1], changed),
        )
