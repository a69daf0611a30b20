#!/usr/bin/env bash
# Remakes the shipped model as WORK/run. Usage: make_words.sh DATA WORK [options of `tfcrpn train`]
# DATA holds icdar2015/, total-text/, td500/, sroie/, wildreceipt/ and photos/.
set -euo pipefail
data=$1 work=$2
"$(dirname "$0")/data/make_sets.sh" "$data" "$work/sets"

tfcrpn train --out "$work/run" --steps 40000 \
  --data synth:words "$data"/{icdar2015/train_images,total-text/Label.txt} "lines:$data/td500/train" \
  "$work"/sets/{{sroie,pdfs,web,screenshots,photos}/Label.txt,wildreceipt/Lines.txt} \
  --mix 39 23 7 5 4 6 2 3 7 4 "${@:3}"
