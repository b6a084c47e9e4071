"""Batch: score a file of patients. The file stays in memory and is never stored."""

from functools import partial

import streamlit as st

from clinrisk.assessment import sentences
from clinrisk.assessment.assessment import Assessment
from clinrisk.data.headers import Headers
from clinrisk.data.template import column_guide, empty_template
from clinrisk.jobs.uploads import read_upload
from clinrisk.tables.codebook import reading_notes
from clinrisk.tables.write import join_columns, spreadsheet_bytes
from clinrisk.ui.auth import require_clinician
from clinrisk.ui.clinic.entries import read_baseline
from clinrisk.ui.clinic.fields import UNSIGNED, load_field_script, number_field
from clinrisk.ui.clinic.gauges import marked_up
from clinrisk.ui.clinic.horizon import choose_horizon
from clinrisk.ui.clinic.session import pick_model, predictor_for
from clinrisk.ui.text import plain
from clinrisk.ui.upload import upload_table
from clinrisk.ui.widgets import draw_warnings

MOST_ROWS_SHOWN = 5_000

require_clinician()
load_field_script()
st.title("Score a file", anchor=False)
with st.container(horizontal=True, vertical_alignment="center"):
    entry = pick_model(keep_in_progress=False)
    predictor = predictor_for(entry)
    key = f"batch-horizon-{entry}"
    horizons = st.session_state.setdefault("batch-horizons", {})
    remember = partial(horizons.__setitem__, key)
    choose_horizon(predictor.card, predictor.schema.outcome, key, horizons.get(key), remember)
    horizon = horizons.get(key)
    template = spreadsheet_bytes(empty_template(predictor.layout))
    st.download_button("Empty template", template, f"{entry.name}-template.csv", on_click="ignore")
    with st.popover("Columns and values"):
        st.dataframe(column_guide(predictor.layout), hide_index=True, width=760)
about_model = Assessment.of_nobody(predictor, horizon=horizon)
cautions, period = about_model.cautions, about_model.wording.period
st.caption(" ".join(map(marked_up, cautions.guidance)))
for warning in cautions.warnings.values():
    st.warning(plain(warning))
for notice in cautions.notices:
    st.info(plain(notice))

baseline = read_baseline("")
if predictor.schema.outcome.case_control:
    # A baseline belongs to one disease, so each model has its own field.
    typed = number_field(
        "For absolute risks: the baseline risk (%)",
        placeholder="From your own registry",
        key=f"{UNSIGNED}-batch-baseline-{entry.name}",
        persist_state="session",
    )
    if (baseline := read_baseline(typed)).problem:
        st.error(plain(sentences.FIELD_NOT_USED(typed=baseline, problem=baseline.problem)))
given = upload_table("A table with a row for each patient", "batch", keep=True)
if given is None:
    st.info("Upload a file to score it. Blank cells count as unknown, and the file is not stored.")
    st.stop()

inputs = (given[0], entry, baseline.value, period)
if st.session_state.get("batch", [None])[0] != inputs:
    with st.spinner("Scoring…"):
        table = read_upload(given[1], roles=Headers(predictor.schema).roles())
        notes: list[str] = []
        results = predictor.predict(
            table, baseline_risk=baseline.value, horizon=horizon, notify=notes.append
        )
        notes += reading_notes(table)
        if period:
            results["horizon"] = period
        st.session_state["batch"] = inputs, table, results.assign(model=str(entry)), notes
_, table, results, notes = st.session_state["batch"]

flagged = results["flags"] != ""
outside = int(results.iloc[:, 0].isna().sum())
scored = f"**{len(results) - outside:,} rows scored** with {entry}."
unscored = f" The model is not for **{outside:,}** more, which have no number." if outside else ""
st.write(f"{scored}{unscored} Rows with flags: **{flagged.sum():,}**.")
draw_warnings([note for note in notes if note not in cautions.all], most=6)
with st.container(horizontal=True, vertical_alignment="center"):
    st.download_button(
        "Download the results",
        lambda: spreadsheet_bytes(join_columns(table, results)),
        f"{entry.name}-results.csv",
        type="primary",
        on_click="ignore",
    )
    only_flagged = bool(flagged.any()) and st.toggle("Show only flagged rows")
rows = results.index[flagged | (not only_flagged)]
shown = join_columns(results.drop(columns="model"), table, rows=rows[:MOST_ROWS_SHOWN])
shown = shown.set_axis(shown.index + 1).rename_axis("row")
risk_bar = st.column_config.ProgressColumn(format="percent", min_value=0, max_value=1)
st.dataframe(
    shown, placeholder="", column_config=dict.fromkeys(["risk", "competing_risk"], risk_bar)
)
if len(rows) > MOST_ROWS_SHOWN:
    st.caption(f"The first {MOST_ROWS_SHOWN:,} rows are shown. The download has them all.")
