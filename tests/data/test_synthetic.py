import numpy as np
import pandas as pd
import statsmodels.api as sm

from clinrisk.data import synthetic
from clinrisk.data.answers import read_answers
from clinrisk.data.layout import Layout


def test_an_independent_regression_finds_the_planted_effects():
    table, layout = synthetic.synthetic_cohort(40_000, seed=3), Layout(synthetic.melanoma_schema())
    answers = read_answers(layout, table)
    assert (len(layout.schema.questions), answers.problems) == (29, [])
    coded = pd.DataFrame(answers.values, columns=[item.column for item in layout.items])
    effects = synthetic.PLANTED_EFFECTS | {"eyes": (0, 0, 0), "sex": (0, 0)}
    coded = coded[["age", *effects]].dropna()
    design = sm.add_constant(
        pd.get_dummies(coded, columns=list(effects), drop_first=True, dtype=float)
    )
    fitted = sm.Logit(table["melanoma"][coded.index] == "Yes", design).fit(disp=0)
    planted = [synthetic.AGE_EFFECT_PER_YEAR, *(e for own in effects.values() for e in own[1:])]
    assert (np.abs(fitted.params[1:] - planted) < 3.5 * fitted.bse[1:]).all()
