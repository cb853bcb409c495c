"""`fraud-monitor evaluate`, as its user runs it."""

import json
import sys

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score

from monitor.cli.main import main
from monitor.metrics.comparison import compare
from tests.support.tallies import sample

ROWS = sample(rows=3000)
COSTS = """
costs:
  true_positive: {fixed: 2}
  false_positive: {fixed: 5, amount_rate: 0.02}
  false_negative: {fixed: 15, amount_rate: 1}
"""


@pytest.fixture
def evaluate(tmp_path, monkeypatch, capsys):
    """Runs the command on text or on columns. Gives the output, or the message if `fails`."""

    def run(content, *options, config=None, fails=False, name="scores.csv"):
        path = tmp_path / name
        if isinstance(content, str):
            path.write_text(content)
        else:
            (pa.csv.write_csv if path.suffix == ".csv" else pa.parquet.write_table)(pa.table(content), path)
        if config:
            (tmp_path / "config.yaml").write_text(config)
            options += ("-c", tmp_path / "config.yaml")
        monkeypatch.setattr(sys, "argv", ["fraud-monitor", "evaluate", *map(str, (path, *options))])
        with pytest.raises(SystemExit) as ending:
            main()
        output, errors = capsys.readouterr()
        assert ending.value.code == (2 if fails else 0), errors
        return errors if fails else json.loads(output) if "--json" in options else " ".join(output.split())

    return run


def columns(**more):
    return {"score": ROWS.score, "is_fraud": ROWS.fraud, "amount": ROWS.amount, **more}


def value(result, key):
    return result["metrics"][key]["value"]


@pytest.mark.parametrize("name", ["scores.csv", "scores.parquet"])
def test_figures_are_exact(evaluate, name):
    result = evaluate(columns(), "--threshold", 0.4, "--max-fpr", 0.1, "--json", config=COSTS, name=name)
    assert result["transactions"] == 3000
    assert value(result, "auc") == approx(roc_auc_score(ROWS.fraud, ROWS.score), abs=1e-12)
    assert value(result, "partial_auc") == approx(roc_auc_score(ROWS.fraud, ROWS.score, max_fpr=0.1))
    assert value(result, "cost") == approx(ROWS.row_costs(ROWS.score >= 0.4).sum())
    assert result["delong"]["high"] - value(result, "auc") == approx(
        1.959964 * result["delong"]["variance"] ** 0.5
    )
    assert set(result["withheld"]) == {"score_psi"}


def test_it_opens_with_one_plain_sentence(evaluate):
    rows = ["900,yes"] * 8 + ["100,yes"] * 2 + ["420,no"] + ["200,no"] * 199
    output = evaluate("\n".join(["risk,bad", *rows]), "--score", "risk", "--label", "bad", "--threshold", 420)
    assert output.startswith("AUC 0.80; at 420 it catches 80% of fraud and flags 0.5% of honest customers.")
    assert "not probabilities" in output
    assert "inverted" not in output and "Most flags" not in output


def test_it_says_when_scores_look_inverted(evaluate):
    assert "look inverted" in evaluate(columns(score=-ROWS.score))


def test_it_says_when_a_good_fpr_means_mostly_false_alarms(evaluate):
    rows = ["0.9,1"] * 2 + ["0.9,0"] * 8 + ["0.1,0"] * 792
    output = evaluate("\n".join(["score,is_fraud", *rows]), "--threshold", 0.5)
    assert "Most flags are false alarms: 80% of them. A false positive rate of 1% sounds small" in output


def test_it_says_when_the_threshold_is_on_another_scale(evaluate):
    assert "The threshold 420 flags nothing" in evaluate(columns(), "--threshold", 420)


@pytest.mark.parametrize(("config", "key"), [(None, "youden_threshold"), (COSTS, "optimal_threshold")])
def test_with_no_threshold_it_suggests_one_and_claims_none(evaluate, config, key):
    result = evaluate(columns(), "--json", config=config)
    suggested = result["thresholds"]["suggested"]
    assert suggested["threshold"] == value(result, key)
    assert value(suggested, "tpr") == (ROWS.score >= value(result, key))[ROWS.fraud].mean()
    assert result["withheld"]["tpr"] == "no threshold was given"
    assert "--threshold" in result["warnings"][0]


def test_the_option_outranks_the_files_thresholds_which_outrank_the_config(evaluate):
    own = np.where(np.arange(3000) % 2, 0.2, np.nan)
    content, config = columns(threshold=pa.array(own, from_pandas=True)), "scores: {threshold: 0.6}"
    in_force = ROWS.score >= np.nan_to_num(own, nan=0.6)
    assert value(evaluate(content, "--json", config=config), "flag_rate") == in_force.mean()
    given = evaluate(content, "--json", "--threshold", 0.4, config=config)
    assert value(given, "flag_rate") == (ROWS.score >= 0.4).mean()


def test_models_are_never_pooled(evaluate):
    first = np.arange(3000) < 1000
    content = columns(model=np.where(first, "[old]", "new"))
    result = evaluate(content, "--json")
    assert result["metrics"] == {} and "several models" in result["withheld"]["auc"]
    assert {each["model"]: each["transactions"] for each in result["models"]} == {"[old]": 1000, "new": 2000}
    assert "Model [old]: AUC" in evaluate(content)
    chosen = evaluate(content, "--json", "--model", "[old]")
    assert value(chosen, "auc") == approx(roc_auc_score(ROWS.fraud[first], ROWS.score[first]))
    assert "[old], new" in evaluate(content, "--model", "newer", fails=True)


def test_two_models_are_compared_on_the_same_rows(evaluate):
    rival = (ROWS.score + np.random.default_rng(1).normal(0, 0.3, 3000)) * 1000
    result = evaluate(columns(rival=rival), "--compare", "rival", "--json")
    assert result["comparison"]["z"] == approx(compare(ROWS.score, rival, ROWS.fraud).z)
    assert "score ranks better than rival" in evaluate(columns(rival=rival), "--compare", "rival")


def test_models_in_one_column_are_paired_by_id(evaluate):
    rival, back = ROWS.score + np.random.default_rng(1).normal(0, 0.3, 3000), np.arange(2500)[::-1]
    content = {
        "transaction_id": np.r_[np.arange(3000), back],
        "model": ["old"] * 3000 + ["new"] * 2500,
        "score": np.r_[ROWS.score, rival[back]],
        "is_fraud": np.r_[ROWS.fraud, ROWS.fraud[back]],
    }
    comparison = evaluate(content, "--json")["models"][1]["comparison"]
    assert comparison["models"] == ["new", "old"]
    assert comparison["z"] == approx(compare(rival[back], ROWS.score[back], ROWS.fraud[back]).z)


def test_blocked_rows_without_a_label_are_not_taken_for_honest(evaluate):
    blocked = ROWS.score >= 0.5
    content = columns(blocked=blocked, is_fraud=pa.array(ROWS.fraud, mask=blocked))
    result = evaluate(content, "--threshold", 0.5, "--json")
    assert "unknown" in result["withheld"]["tpr"]
    assert value(result, "approved_fraud_rate") == ROWS.fraud[~blocked].mean()


def test_currencies_are_converted_or_money_is_withheld(evaluate):
    content = "score,is_fraud,amount,currency\n0.9,1,10,EUR\n0.1,1,3000,JPY\n0.2,0,5,EUR"
    assert "currencies" in evaluate(content, "--threshold", 0.5, "--json")["withheld"]["amount_recall"]
    rates = "figures: {currency_rates: {EUR: 1, JPY: 0.01}}"
    assert value(evaluate(content, "--threshold", 0.5, "--json", config=rates), "amount_recall") == 0.25


def test_a_bad_row_is_left_out_alone_and_reported(evaluate):
    content = "score,is_fraud\n0.9,1\nhigh,1\n0.2,0\n0.3,"
    result = evaluate(content, "--json")
    assert (result["transactions"], result["rejected"]) == (3, {"bad_score": 1})
    assert "bad_score" in evaluate(content) and "no label" in evaluate(content)


@pytest.mark.parametrize(
    ("content", "options", "told"),
    [
        ("risk,is_fraud\n0.9,1\n0.1,0", (), "risk"),
        ("score,bad\n0.9,1\n0.1,0", (), "bad"),
        ("score,is_fraud\n0.9,1\n0.1,0", ("--amount", "eur"), "eur"),
        ("score,is_fraud\n0.9,1\n0.1,0", ("--compare", "rival"), "rival"),
        ("score,is_fraud\n0.9,1\n0.1,0", ("--max-fpr", 5), "--max-fpr"),
        ("score,is_fraud\n0.9,1\n0.1,0", ("--threshold", "nan"), "--threshold"),
        ("score,is_fraud\n", (), "scores.csv"),
    ],
)
def test_a_mistake_gets_one_message(evaluate, content, options, told):
    message = evaluate(content, *options, fails=True)
    assert told in message and "Traceback" not in message
