"""The warning for a forecast in which leaving the study depends on the answers."""


def bias_warnings(population: float, observed: float) -> list[str]:
    if population == observed:
        return []
    return [
        f"Who is censored seems to depend on the answers: the observed rate is {observed:.1%}, but "
        f"{population:.1%} allowing for them. The model and its empty form allow for that. The "
        "card's observed rates and calibration don't, so they may look worse than they are."
    ]
