"""Bound distilgpt2's bits per token on the opening of a new review.

    python distilgpt2.py imdb-unlabelled.csv.gz && genbounds verify distilgpt2.h5

The table has the columns `text` and `film`. The bound holds only if the model never saw them.
"""

import argparse

import pandas as pd
from transformers import AutoModelForCausalLM, AutoTokenizer

import genbounds
from genbounds import risks

NAME = "distilbert/distilgpt2"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("reviews")
parser.add_argument("--count", type=int, default=400, help="score so many reviews")
parser.add_argument("--tokens", type=int, default=64, help="of each")
options = parser.parse_args()

# Reviews of one film are not independent, so each film gives only one.
reviews = pd.read_csv(options.reviews).groupby("film").sample(1, random_state=0)
texts = reviews.text.sample(options.count, random_state=0).tolist()

tokenizer = AutoTokenizer.from_pretrained(NAME, pad_token="<|endoftext|>")
x = tokenizer(texts, padding=True, truncation=True, max_length=options.tokens, return_tensors="pt")
model = AutoModelForCausalLM.from_pretrained(NAME)

certificate = genbounds.hold_out_bound(model, x, risk=risks.NextToken(per="document"))
print(certificate)
certificate.save("distilgpt2.h5")
