"""Renders the Jinja2 templates in `templates/`, which hold all of the project's HTML."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from clinrisk.base.files import ASSETS
from clinrisk.spec.schema import SYNTHETIC

_environment = Environment(
    loader=PackageLoader("clinrisk.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.tests["instance"] = isinstance
_environment.globals.update(
    SYNTHETIC=SYNTHETIC, read_asset=lambda name: (ASSETS / name).read_text(encoding="utf-8")
)


def render(template: str, /, **variables: object) -> str:
    """Every variable is HTML-escaped, unless the template marks it `safe`."""
    return _environment.get_template(template).render(variables)
