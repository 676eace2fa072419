"""Fine-tune a classifier with LoRA, and certify it from the loader that trained it.

    python lora.py stsa.binary.train && genbounds verify lora.h5

Each line of the file has a label, a space and a sentence.
"""

import argparse
import copy
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForSequenceClassification, AutoTokenizer, DataCollatorWithPadding

import genbounds

NAME = "sentence-transformers/all-MiniLM-L6-v2"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sentences", type=Path)
parser.add_argument("--count", type=int, help="use only so many sentences")
parser.add_argument("--epochs", type=int, default=2, help="of training, and of the posterior")
parser.add_argument("--draws", type=int, default=2000, help="of the Monte Carlo estimate")
options = parser.parse_args()

torch.manual_seed(0)
tokenizer = AutoTokenizer.from_pretrained(NAME)
lines = options.sentences.read_text("utf-8").splitlines()[: options.count]
rows = [{**tokenizer(line[2:]), "labels": int(line[0])} for line in lines]
collate = DataCollatorWithPadding(tokenizer)
loader = torch.utils.data.DataLoader(rows, batch_size=16, shuffle=True, collate_fn=collate)

# A certificate pays for every weight that trains, so the adapters are few and thin.
adapters = LoraConfig(
    task_type="SEQ_CLS", r=1, target_modules=["value"], layers_to_transform=[4, 5]
)
model = get_peft_model(AutoModelForSequenceClassification.from_pretrained(NAME), adapters)
initial = copy.deepcopy(model)
optimizer = torch.optim.Adam([p for p in model.parameters() if p.requires_grad], lr=0.005)
for _ in range(options.epochs):
    for batch in loader:
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()

# `pretrained` is our word that the encoder never saw these sentences.
certificate = genbounds.certify(
    model,
    initial,
    loader,
    pretrained=True,
    repeats="copies",
    epochs=options.epochs,
    batch_size=32,
    mc_draws=options.draws,
    mc_batch=4,
)
print(certificate)
certificate.save("lora.h5")
