"""Tiny Hugging Face models, and texts whose risk is known."""

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers
from torch import nn

WORDS = ["[PAD]", "[UNK]", "good", "bad", *(f"w{k}" for k in range(28))]
SIZES = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}


def tokenizer(**options):
    own = Tokenizer(models.WordLevel({word: k for k, word in enumerate(WORDS)}, "[UNK]"))
    own.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    names = {"pad_token": "[PAD]", "model_input_names": ["input_ids", "attention_mask"]}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=own, **names, **options)


def bert(kind=transformers.BertForSequenceClassification):
    config = transformers.BertConfig(
        vocab_size=len(WORDS), num_hidden_layers=1, max_position_embeddings=16, **SIZES
    )
    config.initializer_range = 0.2
    return kind(config).eval()


def gpt():
    sizes = {"n_embd": 32, "n_layer": 1, "n_head": 2, "n_positions": 16}
    config = transformers.GPT2Config(vocab_size=len(WORDS), bos_token_id=0, eos_token_id=0, **sizes)
    return transformers.GPT2LMHeadModel(config).eval()


def saved(model, folder, **options):
    model.save_pretrained(folder, **options)
    tokenizer().save_pretrained(folder)
    return str(folder)


def reviews(count, seed=0):
    """Return texts of several lengths, and their classes, which their first word gives away."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(2, size=count).tolist()
    rests = (rng.choice(WORDS[4:], rng.integers(6, 12)) for _ in labels)
    return [" ".join([WORDS[2 + k], *rest]) for k, rest in zip(labels, rests, strict=True)], labels


def loader(count, seed=0, **options):
    """Each batch is padded to its own longest text, as in a fine-tuning script."""
    texts, labels = reviews(count, seed)
    own = tokenizer(**options)
    rows = [{**own(text), "labels": label} for text, label in zip(texts, labels, strict=True)]
    collate = transformers.DataCollatorWithPadding(own)
    return torch.utils.data.DataLoader(rows, 8, shuffle=True, collate_fn=collate)


VOCABULARY, STAYS = 8, 0.6
STEPS = np.full((VOCABULARY,) * 2, (1 - STAYS) / VOCABULARY) + STAYS * np.eye(VOCABULARY)[::-1]
"""A Markov chain goes from the token of a row to that of a column with this probability."""


def chains(count, length=40, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.integers(VOCABULARY, size=(count, length))
    for k in range(1, length):
        x[:, k] = np.where(rng.random(count) < STAYS, VOCABULARY - 1 - x[:, k - 1], x[:, k])
    return torch.tensor(x)


def bigrams(steps=None):
    model = nn.Embedding(VOCABULARY, VOCABULARY)
    if steps is not None:
        model.weight.data = torch.tensor(np.log(steps), dtype=torch.float32)
    return model


def true_bits(model, smoothing=0.01):
    """Every context is uniform, so this is the risk both by tokens and on a new document."""
    p = model(torch.arange(VOCABULARY)[None])[0].detach().double().softmax(dim=1).numpy()
    return -(STEPS * np.log2((1 - smoothing) * p + smoothing / VOCABULARY)).sum() / VOCABULARY
