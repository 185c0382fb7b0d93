#!/usr/bin/env bash
# Builds the bundled models' training set, trains them, and puts them into the package. It resumes when run again.
set -euo pipefail
[ $# -ge 2 ] || { echo "Usage: $0 SOURCES WORK_FOLDER [FLAGS OF train.py]   (see docs/model-card.md)" >&2; exit 2; }
source "$(dirname "$0")/environment.sh"
sources=$1 work=$2 flags=("${@:3}")

# NAME RECIPE DATA LOCATOR_STEPS SEGMENTER_STEPS [FLAGS]
train() {
    ms-kidney train --output_path "$work/$1" --config_path "$2" --data_path "$work/$3" --cache_path "$work/cache" \
        --set "stages.locator.training.steps=$4" --set "stages.segmenter.training.steps=$5" "${@:6}" "${flags[@]}"
}
build() {
    [ -e "$work/$1/validation.txt" ] || python "$ROOT/scripts/build_training_set.py" "$sources" "$work/$1" "${@:2}"
}

build first-set
train labeller compact first-set 2100 2900
build full-set --labeller "$work/labeller/model"
echo "Check the model-labelled kidneys in $work/full-set/pictures" >&2

train hybrid hybrid full-set 10000 36500
train compact compact full-set 8000 10700 --pretrained "$work/labeller/model"
for name in hybrid compact; do
    ms-kidney export --model "$work/$name/model" --file_format ONNX CKPT -o "$ROOT/ms_kidney/weights/$name" --overwrite
done
