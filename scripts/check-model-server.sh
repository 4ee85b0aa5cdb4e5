#!/usr/bin/env bash
# Installs llama.cpp and a small model outside the checkout, and runs `owned` against `llama-server`
# on loopback, on one thread. It needs micromamba, and Python 3.11 or later with venv.
set -euo pipefail
cd "$(dirname "$0")/.."

build=9222
prefix=${WHIP_MODEL_SERVER:-${XDG_CACHE_HOME:-$HOME/.cache}/whip-model-server}
llama=$prefix/llama-$build
model=$prefix/SmolLM2-135M-Instruct.gguf
mkdir -p "$prefix"

[ -x "$llama/bin/llama-server" ] ||
  micromamba create --quiet --yes --prefix "$llama" --override-channels -c conda-forge "llama.cpp=$build=cpu*"
if [ ! -f "$model" ]; then
  python3 -m venv "$prefix/python"
  "$prefix/python/bin/pip" install --quiet --disable-pip-version-check \
    gguf==0.19.0 huggingface_hub==2.9.0 ml_dtypes==0.7.0 numpy==2.4.6 safetensors==0.8.0
  "$prefix/python/bin/python" scripts/model-server/to_gguf.py "$model.part"
  mv "$model.part" "$model"
fi

# Alone, since the environment's other programs would hide the system's.
mkdir -p "$prefix/bin"
ln -sf "$llama/bin/llama-server" "$prefix/bin"
PATH=$prefix/bin:$PATH WHIP_TEST_MODEL=$model MKL_NUM_THREADS=1 OMP_NUM_THREADS=1 \
  cargo test --workspace --locked --test cli -- --ignored --test-threads 1 models::llama "$@"
