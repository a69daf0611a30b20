#!/usr/bin/env bash
# Makes the sets in README.md. Usage: make_sets.sh DATA OUT
# DATA holds photos/, sroie/ and wildreceipt/. A set that OUT already has is left as it is.
set -euo pipefail
data=$(realpath "$1")
out=$(realpath -m "$2")
here=$(realpath "$(dirname "$0")")
mkdir -p "$out/packages"
cd "$out"

for package in \
  texlive-latex-{base,recommended,extra}-doc texlive-lang-greek r-doc-pdf python-reportlab-doc \
  debian-{refcard,history,handbook,edu-doc-en} debian-reference-{en,de,ja,zh-cn} debian-faq-{ko,ru} \
  maint-guide{,-ja,-ru,-vi,-zh-cn} developers-reference{,-ru} installation-guide-amd64 \
  packaging-tutorial gnuplot-doc gimp-help-{en,de,ja,zh-cn}; do
  if [ ! -d "packages/$package" ]; then
    apt-get download "$package"
    dpkg-deb -x "$package"_*.deb "packages/$package"
    rm "$package"_*.deb
  fi
done

step() { python "$here/$1.py" "${@:2}"; }
lacks() { [ ! -f "$1/Lines.txt" ]; }

if lacks photos; then
  step peer "$data/photos" read/photos --scales 1.4 0.8 --model words
  step model_labelled photos photos "$data/photos" read/photos
fi
if lacks sroie; then
  step peer "$data/sroie/images" read/sroie --scales 0.8 --no-text
  step receipts sroie "$data/sroie/Label.txt" read/sroie --words
fi
if lacks wildreceipt; then
  step peer "$data/wildreceipt/images" read/wildreceipt --no-text
  step receipts wildreceipt "$data/wildreceipt/Label.txt" read/wildreceipt
fi
if lacks screenshots; then
  step screenshots shots packages/gimp-help-* packages/debian-{handbook,edu-doc-en}
  step peer shots read/shots --scales 1.6
  step model_labelled screenshots screenshots shots read/shots
fi
if lacks pdfs; then
  step pdfs pdfs packages/*
fi
if lacks web; then
  step web web packages/debian-handbook/usr/share/doc/debian-handbook/html/* packages/gimp-help-* \
    packages/debian-{reference,faq}-* packages/{developers-reference,installation-guide-amd64}
fi
