#!/usr/bin/env bash
# Remakes the shipped model as WORK/run. Usage: make_words.sh DATA WORK [options of `tfcrpn train`]
# DATA holds icdar2015/, total-text/, td500/, sroie/, wildreceipt/ and photos/.
set -euo pipefail
data=$1 work=$2
"$(dirname "$0")/data/make_sets.sh" "$data" "$work/sets"
[ -d "$work/sets/mistakes" ] || python "$(dirname "$0")/data/mistakes.py" "$work/sets/mistakes" \
  "$work/sets/photos/Label.txt" "$data"/{icdar2015/train_images,total-text/Label.txt}

tfcrpn train --out "$work/run" --steps 40000 \
  --data synth:words "$data"/{icdar2015/train_images,total-text/Label.txt} "lines:$data/td500/train" \
  "$work"/sets/{{sroie,pdfs,web,screenshots,photos,mistakes}/Label.txt,wildreceipt/Lines.txt} \
  --mix 38 17 7 5 4 5 2 3 9 7 5 "${@:3}"
