import json

import pytest

from genevals.stats import classification, ranking


def rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def values(metrics, *names):
    return [metrics[name].value for name in names]


def test_sms_spam(data):
    messages = rows(data / "sms_spam/scores.jsonl")
    truth = [row["label"] == "spam" for row in messages]
    found = classification(truth, [row["pred"] == "spam" for row in messages], 2, 1)
    found |= ranking(truth, [row["p_spam"] for row in messages])
    assert values(found, "accuracy", "f1", "mcc", "kappa", "roc_auc", "average_precision") == pytest.approx(
        [0.986724, 0.949246, 0.941994, 0.941614, 0.980105, 0.965374], abs=5e-7
    )


def test_banking77(data):
    truth = [row["label"] for row in rows(data / "banking77/test.jsonl")]
    predicted = [row["pred"] for row in rows(data / "banking77/baseline_predictions.jsonl")]
    number = sorted(set(truth)).index
    found = classification(list(map(number, truth)), list(map(number, predicted)), 77)
    assert values(found, "accuracy", "macro_f1", "kappa", "mcc") == pytest.approx(
        [0.795779, 0.788426, 0.793092, 0.793539], abs=5e-7
    )
    assert 0.02 < found["macro_f1"].high - found["macro_f1"].low < 0.035


@pytest.mark.parametrize(
    ("judge", "auc"),
    [("gpt-4-0613", 0.8024), ("gpt-3.5-turbo-0613", 0.5688), ("t5-3b-anli", 0.9126), ("t5-3b-anli-wice", 0.9470)],
)
def test_wice_judges(data, judge, auc):
    claims = [row for row in rows(data / "wice/wice.jsonl") if row.get("scores")]
    found = ranking([row["label"] == "supported" for row in claims], [row["scores"][judge] for row in claims])
    assert found["roc_auc"].value == pytest.approx(auc, abs=5e-5)
