from clinrisk.base.notices import Cure, Notice


def cures(*messages):
    """Each option that these messages name as a cure, with the values that they give it."""
    named = {}
    for part in Notice(*messages).parts:
        if isinstance(part, Cure):
            values = part.value if isinstance(part.value, tuple) else (part.value,)
            named.setdefault(part.option, []).extend(values)
    return named
