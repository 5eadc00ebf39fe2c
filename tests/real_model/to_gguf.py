"""Downloads a SmolLM2 model and writes it as GGUF: to_gguf.py REPOSITORY OUTPUT."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import hf_hub_download


def describe(writer: Any, config: Any, tokenizer: Any, template: str) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    ids, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(ids, key=ids.get)
    control = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_token_list(tokens)
    kinds = gguf.TokenType
    writer.add_token_types([kinds.CONTROL if it in control else kinds.NORMAL for it in tokens])
    writer.add_token_merges([it if isinstance(it, str) else " ".join(it) for it in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(template)


def add_weights(writer: Any, config: Any, file: Path) -> None:
    raw = file.read_bytes()
    start = 8 + int.from_bytes(raw[:8], "little")
    index = json.loads(raw[8:start])
    index.pop("__metadata__", None)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    eight_bits = gguf.GGMLQuantizationType.Q8_0
    for key, entry in index.items():
        first, last = (start + offset for offset in entry["data_offsets"])
        # A bfloat16 is the top half of a float32.
        halves = np.frombuffer(raw[first:last], "<u2")
        weights = (halves.astype("<u4") << 16).view("<f4").reshape(entry["shape"])
        if heads := rotary.get(key.split(".")[-2]):
            # llama.cpp wants the two rows of each rotation side by side.
            paired = weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2)
            weights = paired.reshape(weights.shape)
        name = names.get_name(key, (".weight",))
        if weights.ndim == 1:
            writer.add_tensor(name, weights)
        else:
            writer.add_tensor(name, gguf.quantize(weights, eight_bits), raw_dtype=eight_bits)


def main(repository: str, output: str) -> None:
    def fetch(name: str) -> Path:
        return Path(hf_hub_download(repository, name, local_dir=Path(output).parent / "source"))

    config, tokenizer, settings = (
        json.loads(fetch(f"{name}.json").read_text())
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    writer = gguf.GGUFWriter(output, "llama")
    describe(writer, config, tokenizer, settings["chat_template"])
    add_weights(writer, config, fetch("model.safetensors"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
