import re
from pathlib import Path

import clinrisk
from clinrisk.ui.messages import CONTROLS, name_controls
from tests.pages.app import page_text, signed_in, upload

PACKAGE = Path(clinrisk.__file__).parent
# These belong to commands that the app has no page for, or stand in comments.
NOT_IN_THE_APP = {"help", "json", "port", "public-name", "admin", "with"}


def test_every_flag_in_a_message_has_a_control_of_that_name():
    sources = {path: path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py")}
    core = "".join(text for path, text in sources.items() if path.parent.name != "cli")
    assert set(re.findall(r"(?<![\w-])--([a-z][a-z-]+)", core)) <= {*CONTROLS, *NOT_IN_THE_APP}
    pages = "".join(t for p, t in sources.items() if "ui" in p.parts and p.name != "messages.py")
    for control in CONTROLS.values():
        assert f'"{re.search("“(.*)”", control)[1]}' in pages


def test_a_users_own_text_is_left_alone():
    message = "'--drop' is not a known answer. Leave it out (--drop)."
    assert name_controls(message).startswith("'--drop' is not a known answer. Leave it out (“Use”")


def test_a_page_names_the_control_and_no_flag():
    app = signed_in("pages/admin/train.py")
    upload(app, "A table", "d.csv", b'x,y\n"1,234",1\n"12,500",0\n')
    assert "comma in “Decimal mark”" in page_text(app) and "--" not in page_text(app)
