"""Whether bfloat16 pays on the hardware at hand."""

import torch

from amd_networks.errors import NetworkError

PRECISIONS = ("auto", "bfloat16", "float32")


def resolve_precision(precision: str, device: torch.device) -> str:
    """`auto` is bfloat16 where the hardware computes it natively. Emulated, it is slower than float32."""
    if precision not in PRECISIONS:
        raise NetworkError(f"--precision must be one of {', '.join(PRECISIONS)}, not {precision!r}.")
    if precision != "auto":
        return precision
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if native else "float32"
