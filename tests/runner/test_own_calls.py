"""What a program does before it calls cvaudit is checked against cvaudit's own splits."""

import pytest

CALLS = {
    "nested_cv": "cvaudit.nested_cv(model, {'logisticregression__C': [0.1, 1]}, features, y)",
    "audit": "cvaudit.audit(model, features, y, measure=False)",
}


@pytest.mark.parametrize("call", CALLS)
def test_selection_before_the_call_is_found(call, twins):
    script = """
        import cvaudit
        features = {{SelectKBest(k=2).fit_transform(X, y)||X}}  # here
        model = make_pipeline(SelectKBest(k=2), LogisticRegression())
        CALL
    """
    twins("feature-selection", script.replace("CALL", CALLS[call]))


def test_declared_groups_are_seen_to_be_kept_apart(trace):
    report = trace("""
        import cvaudit
        labs = visits.filter(like="lab")
        cvaudit.audit(KNeighborsClassifier(), labs, visits.sick, groups=visits.patient)
    """)

    assert report.verdict == "passed"


def test_a_holdout_is_a_blind_spot(trace):
    report = trace("""
        import cvaudit
        model = LogisticRegression().fit(train[NUMBERS], train.y)
        cvaudit.Holdout(test[NUMBERS], test.y).score(model)
    """)

    assert any(spot.startswith("script.py:4: what the program did") for spot in report.blind_spots)
