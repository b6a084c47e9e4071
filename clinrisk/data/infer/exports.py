"""The columns that survey tools add to an export, which nobody was asked."""

import re

from clinrisk.data.infer.profile import ColumnProfile
from clinrisk.tables.formats import redcap

_PLACE = "(latitude|longitude|altitude|precision|accuracy)"
# For each tool, the column names that only that tool uses, and then common names such as "status",
# which count as the tool's only in a file that has one of the first. Names are compared in lower
# case, without spaces.
_TOOLS = {
    "REDCap": (
        r"redcap_.*|complete\?(\(\d+\))?|dataaccessgroup|repeat(instrument|instance)",
        r"eventname|survey(identifier|timestamp)(\(\d+\))?|.*_timestamp",
    ),
    "Qualtrics": (
        r"responseid|duration\(inseconds\)|distributionchannel|locationl(at|ong)itude",
        r"(start|end|recorded)date|status|responsetype|ipaddress|progress|finished|userlanguage"
        r"|recipient(lastname|firstname|email)|external(data)?reference|q_recaptchascore"
        r"|.*_(firstclick|lastclick|pagesubmit|clickcount)",
    ),
    "SurveyMonkey": (
        r"collector_?id",
        r"(start|end)date|date_(created|modified)|ip_?address|customdata\d*|custom_\d+",
    ),
    "LimeSurvey": (
        r"lastpage|startlanguage|submitdate",
        r"seed|token|accesscode|datesubmitted|startdate|datestarted|datestamp"
        r"|datelastaction|ipaddr(ess)?|refurl|referrerurl|interviewtime|totaltime"
        r"|grouptime(\d+|:.*)|questiontime:.*",
    ),
    "ODK": (
        r"(meta[-/:])?instance(id|name)|submitter(id|name)|attachments(present|expected)",
        r"submissiondate|key|status|reviewstate|edits|formversion|start|end|today|deviceid"
        rf"|.*[-:]{_PLACE}",
    ),
    "KoBo": (
        rf"__version__|_(uuid|submission_time|validation_status|submitted_by|.*_{_PLACE})",
        r"_(id|index|notes|status|tags)|meta/rootuuid|start|end|today|deviceid|username|audit",
    ),
}
_FORM_STATES = {"0", "1", "2"}


def bookkeeping(profiles: list[ColumnProfile]) -> dict[str, str]:
    """The reason to leave out each such column."""
    names = {profile.name: profile.name.casefold().replace(" ", "") for profile in profiles}
    reasons = dict.fromkeys(form_statuses(profiles), redcap.BOOKKEEPING)
    for tool, (telling, others) in _TOOLS.items():
        if any(re.fullmatch(telling, key) for key in names.values()):
            pattern = re.compile(f"{telling}|{others}")
            added = [name for name, key in names.items() if pattern.fullmatch(key)]
            reasons = dict.fromkeys(added, f"{tool}'s own bookkeeping") | reasons
    return reasons


def form_statuses(profiles: list[ColumnProfile]) -> list[str]:
    """The columns in which REDCap says whether each form is complete."""
    is_redcap = any(
        p.name == "record_id" or p.name.startswith("redcap_") or redcap.is_checkbox(p.name)
        for p in profiles
    )

    def is_status(profile: ColumnProfile) -> bool:
        if not profile.name.endswith("_complete"):
            return bool(re.fullmatch(r"Complete\?( \(\d+\))?", profile.name))
        if profile.info:
            return profile.info.get("excluded") == redcap.BOOKKEEPING
        # A question such as `chemo_complete` holds 0 and 1, where a finished form has 2.
        return is_redcap and "2" in profile.levels and set(profile.levels) <= _FORM_STATES

    return [profile.name for profile in profiles if is_status(profile)]


def forms(profiles: list[ColumnProfile]) -> dict[str, list[str]]:
    """The fields of each REDCap form, under the name of its status column."""
    statuses, added = form_statuses(profiles), bookkeeping(profiles)
    by_status: dict[str, list[str]] = {}
    fields: list[ColumnProfile] = []
    for profile in profiles:
        if profile.name not in statuses:
            fields += [] if profile.name in added else [profile]
            continue
        if section := profile.info.get("section"):
            in_form = [p for p in profiles if p.info.get("section") == section]
            fields = [p for p in in_form if p.name not in added]
        elif not by_status and profile.name.endswith("_complete"):
            # Without the dictionary, nothing marks where the first form with a status begins.
            boxes = [n for n, field in enumerate(fields) if redcap.is_checkbox(field.name)]
            fields = fields[min(boxes, default=0) :]
        by_status[profile.name], fields = [field.name for field in fields], []
    return by_status
