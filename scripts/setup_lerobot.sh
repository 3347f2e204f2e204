#!/usr/bin/env bash
# Builds an environment with this package and lerobot, which needs Python 3.12.
set -euo pipefail
cd "$(dirname "$0")/.."
folder=$PWD/$1

echo "Installing instructmove_ros and lerobot into $1"
rm -rf "$folder"
if command -v micromamba >/dev/null; then
  # Its torch is for the CPU alone, and several gigabytes smaller than pip's.
  mapfile -t torch < <(sed -n 's/^\(torch\|torchvision\)==\(.*\)/\1=\2=cpu*/p' constraints-lerobot.txt)
  micromamba create --quiet --yes --prefix "$folder" --channel conda-forge \
    python=3.12 pip "${torch[@]/#torch=/pytorch=}"
elif command -v python3.12 >/dev/null; then
  python3.12 -m venv "$folder"
else
  echo "lerobot needs Python 3.12; install python3.12 or micromamba" >&2
  exit 1
fi
pip=("$folder/bin/python" -m pip install --quiet --disable-pip-version-check --root-user-action ignore)
"${pip[@]}" --constraint constraints-lerobot.txt --editable '.[ros,lerobot,example]' \
  psutil pytest pytest-timeout pytest-xdist
# The extra installs a copy of the plugin, which would fall behind the checkout.
"${pip[@]}" --no-deps --editable plugins/lerobot_env_instructmove
