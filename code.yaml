# Written by `operabench sync` from params.yaml. Do not edit.
render: 1
forge: 1
extract: 1
group: 2
split: 2
validate: 2
audit: ce6a714bf1b2ce77
train: 3
detector-han-visual: 1
weights-han-plain: d569899762ea9b13
score: 2
detector-sdda: 2
report: d791b5daa090efdc
