"""The uploaded files in the workspace, what came from each, and deleting them."""

import sqlite3

import streamlit as st

from clinrisk.base.errors import counted
from clinrisk.ui.held import release_ended
from clinrisk.ui.text import plain
from clinrisk.ui.widgets import problems_in_place, when
from clinrisk.workspace import catalog, datasets, erasure
from clinrisk.workspace.dependents import Dependents, dependents_of, with_stacks

HOLDS_ROWS = " · holds its rows"


def draw_stored_data(admin: str) -> None:
    st.caption(
        f"A file is stored once, and erased {datasets.KEPT_DAYS} days after its latest run. Hashes "
        "of its rows stay until you delete it, so that models are compared and validated on new "
        "patients only."
    )
    uploads = datasets.list_datasets()
    if not uploads:
        st.info("No uploaded data is stored.")
    published = list(catalog.current().values())
    for row in uploads:
        with st.container(border=True), problems_in_place():
            _draw_dataset(row, published, admin)


def _draw_dataset(row: sqlite3.Row, published: list[catalog.Entry], admin: str) -> None:
    files = with_stacks(row["id"])
    derived = dependents_of(files)
    size = "file erased" if row["size"] is None else f"{max(row['size'] / 1e6, 0.1):.1f} MB"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.text(f"{row['name']} · {size} · {row['owner']}, {when(row['created'])}", width="stretch")
        with st.popover("Delete", key=f"confirm-{row['id']}"), problems_in_place():
            _confirm_deletion(row["id"], derived, len(files) - 1, published, admin)
    lines = [
        f"Job {job.id}: {job.title} · {job.state}"
        + (HOLDS_ROWS if job.id in derived.jobs_with_rows else "")
        for job in derived.jobs
    ] + [
        f"Model {entry}"
        + (" · published" if entry in published else "")
        + (HOLDS_ROWS if entry in derived.versions_with_rows else "")
        for entry in derived.versions
    ]
    runs, saved = counted(len(derived.jobs), "run"), counted(len(derived.versions), "saved model")
    with st.expander(f"Used by {runs} and {saved}"):
        st.text("\n".join(lines))


def _confirm_deletion(
    dataset: int, derived: Dependents, stacks: int, published: list[catalog.Entry], admin: str
) -> None:
    stacked = f", {counted(stacks, 'table')} stacked from it" if stacks else ""
    st.write(f"This deletes the file{stacked}, its hashes and {counted(len(derived.jobs), 'run')}.")
    others = [entry for entry in derived.versions if entry not in derived.versions_with_rows]
    with_models = bool(others) and st.checkbox(
        f"Also delete the {counted(len(others), 'saved model')} made from it",
        key=f"with-models-{dataset}",
    )
    if with_rows := derived.versions_with_rows:
        st.write(plain(f"These hold its rows, so they go too: {_names(with_rows)}."))
    deleted = derived.versions if with_models else with_rows
    if in_use := [entry for entry in deleted if entry in published]:
        st.warning(plain(f"Clinicians will lose {_names(in_use)}."))
    if st.button("Delete for good", key=f"delete-{dataset}", type="primary"):
        erasure.delete_dataset(dataset, admin, with_models=with_models)
        release_ended()
        st.rerun()


def draw_version_deletion(entry: catalog.Entry, admin: str) -> None:
    with st.popover("Delete", key=f"deleting-{entry}"), problems_in_place():
        if st.button("Delete for good", key=f"delete-{entry}", type="primary"):
            erasure.delete_version(entry, admin)
            st.rerun()
        st.caption("The run that made it keeps a copy, until its file is deleted.")


def _names(entries: list[catalog.Entry]) -> str:
    return "; ".join(map(str, entries))
