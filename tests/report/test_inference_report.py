import pytest
from study_data import make_people

from logitkit import infer
from logitkit.report.inference import inference_page


@pytest.mark.parametrize("brief", [False, True])
def test_the_headline_counts_terms_and_not_their_columns(brief):
    result = infer("y ~ bs(x, df=5) + C(count) + shift", make_people())
    page = inference_page(result, result.summary(brief=brief), "people.csv")
    assert "1 of the 3 terms has a clear association with the outcome (p &lt; 0.05): x." in page
