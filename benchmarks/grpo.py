"""TRL's GRPOTrainer with our reward, on a CPU: python benchmarks/grpo.py [--steps 2]

A small language model seldom writes a kernel that builds, and equal rewards teach nothing. So each token of this
model is a whole completion, and training should make the right one likelier.
"""

import argparse
import sys
import tempfile
from contextlib import closing

import torch
from datasets import Dataset
from serving import REFERENCE, compiled_kernel_of, kernel_of
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast, set_seed
from trl import GRPOConfig, GRPOTrainer

from pipeline import KernelReward

PROMPT, END = "Write the kernel.", "<end>"
KERNELS = {
    "right": compiled_kernel_of("x[n] > 0 ? 2 * x[n] : 0"),
    "wrong": compiled_kernel_of("2 * x[n]"),
    "only PyTorch": kernel_of("return x.relu() * 2"),
}
COMPLETIONS = {name: f"Here it is:\n```python\n{code}```" for name, code in KERNELS.items()}
TOKENS = {text: number for number, text in enumerate([*COMPLETIONS.values(), PROMPT, END])}
SAMPLES = 16


def chances(model: GPT2LMHeadModel) -> dict[str, float]:
    with torch.no_grad():
        of_tokens = model.eval()(torch.tensor([[TOKENS[PROMPT]]])).logits[0, -1].softmax(0)
    return {name: round(float(of_tokens[TOKENS[text]]), 3) for name, text in COMPLETIONS.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2)
    steps = parser.parse_args().steps
    set_seed(0)
    ends = {"bos_token_id": TOKENS[END], "eos_token_id": TOKENS[END]}
    model = GPT2LMHeadModel(GPT2Config(vocab_size=len(TOKENS), n_embd=16, n_layer=1, n_head=1, **ends))
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer(WordLevel(TOKENS, unk_token=END)), eos_token=END, pad_token=END
    )
    before = chances(model)
    with tempfile.TemporaryDirectory() as folder, closing(KernelReward()) as reward:
        settings = GRPOConfig(
            folder,
            max_steps=steps,
            num_generations=SAMPLES,
            per_device_train_batch_size=SAMPLES,
            max_completion_length=1,
            learning_rate=0.02,
            logging_steps=1,
            use_cpu=True,
            bf16=False,
            disable_tqdm=True,
            save_strategy="no",
        )
        dataset = Dataset.from_list([{"prompt": PROMPT, "reference": REFERENCE}])
        GRPOTrainer(
            model, reward_funcs=reward, args=settings, train_dataset=dataset, processing_class=tokenizer
        ).train()
    after = chances(model)
    print(f"The chance of each completion: {before} before, and {after} after {steps} steps.")
    sys.exit(after["right"] <= before["right"])


if __name__ == "__main__":
    main()
