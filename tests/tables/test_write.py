import io

import pandas as pd

from clinrisk.tables.write import with_results, write_csv


def test_formulas_stay_text_and_numbers_stay_numbers():
    file = io.BytesIO()
    write_csv(pd.DataFrame({"=A1": ["=1+1", "@x", "-5"], "n": [-1.5, 2, 3]}), file)
    assert file.getvalue().decode().split() == ["'=A1,n", "'=1+1,-1.5", "'@x,2.0", "-5,3.0"]


def test_results_keep_their_names_beside_older_results():
    joined = with_results(pd.DataFrame({"id": [7], "risk": [0.9]}), pd.DataFrame({"risk": [0.1]}))
    assert list(joined.iloc[0].items()) == [("id", 7), ("risk (2)", 0.9), ("risk", 0.1)]


def test_no_earlier_result_keeps_a_plain_name_when_a_download_is_scored_again():
    results = pd.DataFrame({"risk": [0.1], "answered": 2, "flags": "", "model": "m"})
    results["fingerprint"] = "a"
    earlier = results.assign(risk=0.5)
    earlier.insert(3, "likely_low", 0.4)
    download = with_results(pd.DataFrame({"risk": ["mine"], "note": "mine too"}), earlier)
    again = with_results(download, results).iloc[0]
    assert (again["risk"], again["risk (2)"], again["note"]) == (0.1, "mine", "mine too")
    assert "likely_low" not in again and again["likely_low (2)"] == 0.4
