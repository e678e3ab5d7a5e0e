# Written by `operabench sync` from params.yaml. Do not edit.
render: 1
forge: 1
extract: 1
group: 1
split: 1
validate: 1
audit: 46f194dfe83f00de
train: 3
detector-han-visual: 1
weights-han-plain: d569899762ea9b13
score: 2
detector-sdda: 2
report: d791b5daa090efdc
