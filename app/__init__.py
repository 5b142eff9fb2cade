"""Memshelf: self-hosted memory for AI apps and agents."""

import os

# Nothing phones home. Both libraries read these when they are first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# Our matrices are small. After each product, BLAS's spare threads would spin on the other cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
