from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxmt.config.fitting import fitted
from jaxmt.config.loading import load_config, override
from jaxmt.experiments.fine_tuning import fusion_settings
from tests import tiny

TATOEBA = 3_600_000


def fit(spec, size=1, *assignments):
    return fitted(load_config(spec, ["data.corpus=mine", *assignments])[1], int(size * TATOEBA))


@given(
    st.sampled_from(["nn_concat", "nn_mixed:base", "n1_gate", "distill", "glyph_full"]),
    st.floats(-5, 4),
)
def test_a_corpus_of_any_size_gets_valid_settings(spec, power):
    config = fit(spec, 10**power)
    assert override(config, []) == config


@pytest.mark.parametrize("spec", ["baseline", "nn_concat"])
def test_a_larger_corpus_gets_a_larger_model_and_more_training_in_fewer_epochs(spec):
    sizes = [1, 30, 900]
    for (few, small), (many, large) in pairwise((size, fit(spec, size)) for size in sizes):
        assert small.target.vocabulary_size < large.target.vocabulary_size
        assert small.model.feature_dim < large.model.feature_dim
        assert small.train.learning_rate > large.train.learning_rate
        assert small.train.epochs > large.train.epochs
        assert few * small.train.epochs < many * large.train.epochs
        assert small.train.patience == large.train.patience > 0


def test_the_sample_the_papers_presets_and_saved_models_keep_their_settings():
    sample = load_config("nn_concat")[1]
    assert fitted(sample, TATOEBA) == sample
    asked = fitted(load_config("nn_concat", ["budget=1"])[1], TATOEBA)
    assert asked.train == fit("nn_concat").train != sample.train
    for spec, *settings in [
        ["nn_concat:paper"],
        ["transformer:smoke"],
        ["baseline", "train.init_from=a"],
        ["nn_concat", "fusion.models=a,b"],
        ["nn_concat", "budget=none"],
    ]:
        config = load_config(spec, ["data.corpus=mine", *settings])[1]
        assert fitted(config, 30 * TATOEBA) == config


def test_what_the_user_chose_stays_even_if_it_equals_the_preset():
    preset = load_config("nn_concat", ["data.corpus=mine"])[1]
    chosen = fit("nn_concat", 30, f"train.epochs={preset.train.epochs}", "model.heads=3")
    assert chosen.train.epochs == preset.train.epochs
    assert chosen.train.patience is None
    assert chosen.model.dim == preset.model.dim  # since three heads would not divide another

    in_a_file = replace(preset, train=replace(preset.train, dropout=0.4))
    assert fitted(in_a_file, TATOEBA).train == replace(fit("nn_concat").train, dropout=0.4)


def test_more_epochs_change_only_what_a_training_can_be_extended_by():
    usual, longer = fit("baseline").train, fit("baseline", 1, "train.epochs=100").train
    assert longer == replace(usual, epochs=100, patience=None)


def test_a_fusion_trains_a_quarter_as_long_as_its_members():
    assert fit("nn_concat", 1, "train.epochs=8").fusion.train.epochs == 2
    assert fit("nn_concat", 1, "train.max_steps=100").fusion.train.max_steps == 25


def test_the_base_preset_is_the_default_with_a_larger_budget():
    base = fit("nn_concat:base")
    assert base.budget > 1
    assert replace(fit("nn_concat", 1, f"budget={base.budget}"), given=base.given) == base


def test_a_budget_only_lengthens_the_training_of_a_saved_model():
    usual, longer = (fit("baseline", 9, "train.init_from=a", f"budget={n}") for n in (1, 3))
    assert longer.model == usual.model
    assert longer.train == replace(usual.train, epochs=3 * usual.train.epochs)


def test_saved_lstms_are_fused_by_their_own_recipe_but_for_what_the_user_set():
    given = "fusion.models=a,b", "fusion.train.dropout=0.3"
    config, of_lstms = fit("nn_concat", 1, *given), fit("nn_gate", 1, *given).fusion
    suited = fusion_settings(config, config.fusion, [tiny.model()] * 2)
    assert suited == replace(of_lstms, method="concat") != config.fusion
    assert suited.train.dropout == 0.3
