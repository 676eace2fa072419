"""Bits per token. On a Markov chain, a bigram model's true risk has a closed form."""

import math
from functools import cache, partial

import h5py
import numpy as np
import pytest
import torch
import transformers
from library_support import audited
from text_support import (
    STEPS,
    VOCABULARY,
    bert,
    bigrams,
    chains,
    gpt,
    reviews,
    tokenizer,
    true_bits,
)
from torch import nn

import genbounds
from genbounds.api.examples import as_examples
from genbounds.certificates.stakes import LOST, STAKES, from_wealth, stake_bound
from genbounds.certificates.subsample import Subsample, drawn_rows, terms_of
from genbounds.core.arrays import NO_TOKEN
from genbounds.core.errors import GenboundsError, NotCovered
from genbounds.data.tokens import Tokenizer
from genbounds.task.risks import NextToken
from genbounds.task.units import Units
from genbounds.verify.audit import verdicts_on_files

PERS = ["document", "token"]


class Applying(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function, self.table = function, bigrams(STEPS)

    def forward(self, x):
        return self.function(self.table, x)


def held_out(model, x, per="document", **options):
    return genbounds.hold_out_bound(model, x, risk=NextToken(per), **options)


@pytest.mark.parametrize(
    ("vocabulary", "smoothing", "limits"),
    [(50_257, 0.1, (0.1519999039, 18.9389650292)), (256, 0.01, (0.0144426463, 14.6438561898))],
)
def test_the_range_is_that_of_lotfi_et_al(vocabulary, smoothing, limits):
    assert NextToken(smoothing=smoothing).for_outputs(vocabulary).limits == pytest.approx(limits)


def test_stakes_beat_hoeffding_on_a_corpus_like_theirs():
    """Half of the documents have 9.6 bits and half 11.6. Hoeffding's inequality gives 11.84."""
    risk = NextToken(smoothing=0.1).for_outputs(50_257)
    losses = (np.array([[9.6], [11.6]]) - risk.limits[0]) / np.ptp(risk.limits)
    nats = 10**5 * math.log(2) - math.log(0.05)
    bound = from_wealth(np.log1p(-STAKES * losses).mean(axis=0), 8_009_762, nats)
    assert risk.in_units(bound) == pytest.approx(10.7316248878)


@pytest.mark.parametrize("side", ["left", "right"])
def test_the_loss_is_that_of_transformers_on_each_text_alone(side, tmp_path):
    model, texts, own = gpt(), reviews(40)[0], tokenizer(padding_side=side)
    rows = [own(text, return_tensors="pt").input_ids for text in texts]
    bits = np.array([model(row, labels=row).loss.item() for row in rows]) / math.log(2)
    lengths = [row.shape[1] - 1 for row in rows]
    x = own(texts, padding=True, return_tensors="pt")
    for per, weights, n in (("document", None, 40), ("token", lengths, sum(lengths))):
        found = genbounds.hold_out_bound(model, x, risk=NextToken(per, smoothing=1e-9))
        assert found.terms["test_error"] == pytest.approx(np.average(bits, weights=weights))
        assert (found.terms["n"], found.terms["unit"]) == (n, per)
    assert audited(found, tmp_path).word == "ok"


def test_the_loader_of_a_training_script_gives_the_same():
    model, texts, own = gpt(), reviews(40)[0], tokenizer()
    collate = transformers.DataCollatorForLanguageModeling(own, mlm=False)
    batches = torch.utils.data.DataLoader([*map(own, texts)], 4, collate_fn=collate)
    x = own(texts, padding=True, return_tensors="pt")
    assert held_out(model, batches).value == pytest.approx(held_out(model, x).value)


def test_the_two_claims_are_worded_apart_and_shown_beside_a_unigram_model():
    model, x = bigrams(STEPS), chains(500)
    documents, tokens = (held_out(model, x, per) for per in PERS)
    assert true_bits(model) < tokens.value < documents.value < 3
    assert "on a new document" in repr(documents)
    assert "not on new documents" in repr(tokens)
    assert "a unigram model gets 2.99" in repr(tokens)


@pytest.mark.parametrize("per", PERS)
def test_hold_out_bounds_hold_at_their_rate(per):
    model, risk = bigrams(STEPS), NextToken(per).for_outputs(VOCABULARY)
    bounds = []
    for x in (chains(100, seed=seed).numpy() for seed in range(300)):
        examples = as_examples(x, None, risk)
        losses = risk.losses(np.log(STEPS[x[:, :-1], x[:, 1:]]), examples.y)
        bounds.append(risk.in_units(stake_bound(Units.of(risk, examples).of_units(losses), 1)))
    assert held_out(model, x, per, delta=math.exp(-1)).value == pytest.approx(bounds[-1])
    assert (np.array(bounds) < true_bits(model)).mean() <= math.exp(-1)


@pytest.mark.parametrize("per", PERS)
def test_a_subsample_bounds_the_whole_corpus_at_its_rate(per):
    """The corpus is sorted, and its easy rows are the short ones, so a biased draw would show."""
    rng, risk = np.random.default_rng(0), NextToken(per).for_outputs(VOCABULARY)
    lengths = np.sort(rng.integers(2, 12, 300))
    mask = np.arange(12) < lengths[:, None]
    examples = as_examples({"input_ids": chains(300, 12), "attention_mask": mask}, None, risk)
    outputs = -rng.random((300, 11)) * lengths[:, None] / 3
    units = Units.of(risk, examples)
    losses = units.of_units(risk.losses(outputs, examples.y))
    whole = (np.log1p(-STAKES * losses[:, None]) / LOST).mean(axis=0)
    draws = (drawn_rows(units, 400, rng) for _ in range(200))
    found = np.array([Subsample.of(terms_of(units, k, outputs[k])).upper(units, 1) for k in draws])
    assert (found < whole).any(axis=1).mean() <= math.exp(-1)
    assert (found - whole).mean() < 0.05


def untrained():
    model = bigrams()
    model.weight.data *= 0.3
    return model


@cache
def coded(per, subsample=None):
    options = {"dimension": 64, "epochs": 5, "subsample": subsample}
    return genbounds.code_length(untrained(), chains(600), risk=NextToken(per), **options)


@cache
def by_pac_bayes(per):
    options = {"epochs": 20, "batch_size": 30, "mc_draws": 400, "mc_batch": 4}
    return genbounds.certify(
        bigrams(STEPS), untrained(), chains(600), risk=NextToken(per), **options
    )


CALLS = [coded, partial(coded, subsample=2000), by_pac_bayes]


@pytest.mark.parametrize(("per", "most"), [("token", 2.9), ("document", 4)])
@pytest.mark.parametrize("call", CALLS)
def test_certificates_from_the_training_set(per, most, call, tmp_path):
    found = call(per)
    assert np.mean([true_bits(found.sample()) for _ in range(5)]) < found.value < most
    assert audited(found, tmp_path).word == "ok"


def test_a_subsample_is_paid_for():
    whole, drawn = coded("token"), coded("token", subsample=2000)
    assert drawn.value - drawn.terms["mc_error"] > whole.value - whole.terms["mc_error"]
    assert drawn.terms["delta"] + drawn.terms["delta_mc"] == pytest.approx(whole.terms["delta"])


@pytest.mark.parametrize("call", CALLS)
def test_verify_scores_the_stored_tokens_itself(call, tmp_path):
    """Each token is swapped for another, so the unigram model's loss stays the same."""
    call("token").save(path := tmp_path / "c.h5")
    with h5py.File(path, "r+") as file:
        swapped = np.array([1, 2, 0, *range(3, VOCABULARY)])
        file["x"][:], file["y"][:] = swapped[file["x"][:]], swapped[file["y"][:]]
    assert next(verdicts_on_files(path, 3000)).word == "MISMATCH"


def faintly_with_a_masked_token(table, x):
    return (table(x) + 0.01 * table(x.roll(-1, 1))).index_fill(2, torch.tensor(0), -1e9)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Applying(lambda table, x: table(x.roll(-1, 1))),
        lambda: Applying(lambda table, x: table(x) + 0.01 * table(x).mean(1, keepdim=True)),
        lambda: Applying(lambda table, x: table(x) * x.shape[1] / 16),
        lambda: Applying(faintly_with_a_masked_token),
        lambda: Applying(lambda table, x: (0.001 * table(x.roll(-1, 1)) + 0.0031).log()),
        lambda: bert(transformers.BertForMaskedLM),
    ],
)
def test_a_model_that_looks_ahead_is_refused(make):
    with pytest.raises(NotCovered, match="looks ahead"):
        held_out(make(), chains(20, 16))


class Gated(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.gate = bigrams(), nn.Parameter(torch.zeros(()))

    def forward(self, x):
        return self.table(x) + self.gate * self.table(x.roll(-1, 1))


def test_zeros_cannot_hide_a_look_ahead():
    with pytest.raises(NotCovered, match="looks ahead"):
        genbounds.code_length(Gated(), chains(50), risk=NextToken())


@pytest.mark.parametrize(
    "function", [lambda table, x: table(x) + 5, lambda table, x: table(x).softmax(2) + 1e-9]
)
def test_outputs_are_normalised_whatever_they_sum_to(function):
    x = chains(50)
    assert held_out(Applying(function), x).value == pytest.approx(held_out(bigrams(STEPS), x).value)


def test_padding_without_a_mask_is_refused():
    ids = tokenizer()(reviews(40)[0], padding=True, return_tensors="pt").input_ids
    with pytest.raises(NotCovered, match="looks like padding"):
        held_out(gpt(), ids)


def test_sliding_windows_are_refused():
    text = torch.randint(VOCABULARY, (2000,))
    with pytest.raises(NotCovered, match="sliding windows"):
        held_out(bigrams(), text.unfold(0, 40, 10), "token")
    assert held_out(bigrams(), text.unfold(0, 40, 40), "token").terms["n"] == 50 * 39


def test_blocks_of_joined_documents_are_no_documents():
    own = tokenizer()
    joined = [token for text in reviews(60)[0] for token in [*own(text).input_ids, 0]]
    blocks = torch.tensor(joined[:480]).view(-1, 16)
    with pytest.raises(NotCovered, match="cut from joined documents"):
        held_out(gpt(), blocks)
    assert held_out(gpt(), blocks, "token").terms["n"] == 30 * 15


def test_the_rows_of_one_document_count_once():
    found = held_out(bigrams(STEPS), chains(60), groups=np.arange(60) // 6)
    assert found.terms["n"] == 10


def test_the_rows_of_a_study_score_each_byte_once_within_its_document():
    texts = ["", "a", "né " * 50, "b" * 31, "c" * 32, "d" * 33]
    x, y, documents = Tokenizer(None).blocks(texts, 32)
    for number, text in enumerate(texts):
        scored = y[documents == number]
        assert bytes(scored[scored != NO_TOKEN].tolist()) == text.encode()
        assert {*x[documents == number].ravel()} <= {*text.encode(), 255, NO_TOKEN}


def test_kinds_that_do_not_cover_them_say_so():
    with pytest.raises(GenboundsError, match="must be a module"):
        held_out(lambda x: x, chains(10))
    with pytest.raises(NotCovered, match="language model"):
        genbounds.pick_to_learn(lambda x, y: None, chains(10), risk=NextToken())


def test_only_language_models_take_a_subsample():
    with pytest.raises(NotCovered, match="subsample: it is for language models"):
        genbounds.code_length(nn.Linear(2, 2), torch.rand(20, 2), torch.arange(20) % 2, subsample=9)


def test_a_look_ahead_in_the_priors_buffers_is_found():
    model, initial = Applying(None), Applying(None)
    for module, gate in ((model, 0.0), (initial, 1.0)):
        module.table = untrained()
        module.table.register_buffer("gate", torch.tensor(gate))
        module.function = lambda table, x: table(x) + table.gate * table(x.roll(-1, 1))
    with pytest.raises(NotCovered, match="fitted model: it looks ahead"):
        genbounds.certify(model, initial, chains(40), risk=NextToken(), epochs=1)


def test_noise_that_a_text_shares_is_refused():
    noisy = Applying(lambda table, x: table(x) * (torch.rand(len(x), 1, 1) < 0.75))
    with pytest.raises(NotCovered, match="draws noise"):
        held_out(noisy, chains(20), "token")


def test_unscored_padding_on_the_left_needs_a_mask_too():
    ids = tokenizer(padding_side="left")(
        reviews(40)[0], padding=True, return_tensors="pt"
    ).input_ids
    with pytest.raises(NotCovered, match="looks like padding"):
        held_out(gpt(), {"input_ids": ids, "labels": ids.where(ids > 0, -100)})


def test_windows_that_score_each_token_once_are_still_no_documents():
    ids = torch.randint(VOCABULARY, (2000,)).unfold(0, 40, 20)
    x = {"input_ids": ids, "labels": ids.where(torch.arange(40) >= 20, -100)}
    with pytest.raises(NotCovered, match="sliding windows"):
        held_out(bigrams(), x)
    assert held_out(bigrams(), x, "token").terms["n"] == 99 * 20
