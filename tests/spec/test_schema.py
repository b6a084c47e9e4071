import pytest

from clinrisk import ClinriskError, Schema
from clinrisk.base.files import ASSETS
from tests.fixtures import FIXTURES
from tests.planted import SCHEMA

QUESTIONNAIRES = sorted((ASSETS / "questionnaires").glob("*.toml"))


def edited(old, new):
    text = SCHEMA.to_toml()
    assert old in text
    return text.replace(old, new, 1).encode()


@pytest.mark.parametrize("path", QUESTIONNAIRES, ids=lambda path: path.stem)
def test_a_saved_schema_reads_back_the_same(path, tmp_path):
    schema = Schema.load(path)
    schema.save(tmp_path / "copy.toml")
    assert Schema.load(tmp_path / "copy.toml") == schema


def test_format_1_still_opens():
    assert Schema.load(FIXTURES / "schema-v1.toml") == SCHEMA


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format_version = 3", "format_version = 99", "Upgrade clinrisk"),
        ("min = 0.0", "min = 500", "'age'.*min must be below max"),
        ("min = 0.0", "minimum = 0", "minimum: no such setting"),
        ('"Former"', '"never"', "'never' appears twice"),
        ('name = "age"', 'name = "ILL"', "'ill' has two uses"),
        ('unit = "kg"', 'unit = "lb"', "a weight in kg"),
        ("[outcome]", "[outcome", "not valid TOML"),
    ],
)
def test_a_mistake_is_named(old, new, message):
    with pytest.raises(ClinriskError, match=message):
        Schema.from_toml(edited(old, new))


def test_all_mistakes_are_reported_at_once():
    content = edited("min = 0.0", "min = 500").replace(b'"Former"', b'"never"')
    with pytest.raises(ClinriskError, match=r"(?s)'smoker'.*'age'"):
        Schema.from_toml(content)
