"""Hugging Face's `generate` on a T5 with the sizes, beam and semantic IDs that `generation.py` saved."""

import json
import sys
from pathlib import Path

import torch
from stopwatch import best_rate
from transformers import LogitsProcessor, T5Config, T5ForConditionalGeneration

sona = json.loads(Path(sys.argv[1]).read_text())
batch = int(sys.argv[2])
codes = sona["codes"]
levels = len(sona["ids"][0])
SPECIAL = 2  # tokens for padding and the end, which come before the codes


class Trie(LogitsProcessor):
    """A table of masks, which is quicker than the usual `prefix_allowed_tokens_fn`."""

    def __init__(self, ids):
        self.masks = []
        prefix = torch.zeros(len(ids), dtype=torch.long)
        for level in range(levels):
            mask = torch.full((codes**level, SPECIAL + codes), -1e9)
            mask[prefix, SPECIAL + ids[:, level]] = 0
            self.masks.append(mask)
            prefix = prefix * codes + ids[:, level]

    def __call__(self, tokens, scores):
        written = (tokens[:, 1:] - SPECIAL).clamp(min=0)
        level = written.shape[1]
        place_values = codes ** torch.arange(level).flip(0)
        prefix = (written * place_values).sum(1)
        return scores + self.masks[level][prefix]


config = T5Config(vocab_size=SPECIAL + codes, decoder_start_token_id=0, **sona["t5"])
model = T5ForConditionalGeneration(config)
history = torch.randn(batch, sona["history"], config.d_model)
trie = Trie(torch.tensor(sona["ids"]))
search = {"num_beams": sona["beam"], "num_return_sequences": sona["beam"], "max_new_tokens": levels}


@torch.inference_mode()
def work():
    found = model.eval().generate(inputs_embeds=history, logits_processor=[trie], **search)
    assert found.shape == (batch * sona["beam"], 1 + levels)
    return {"requests": batch}


best_rate(work)
