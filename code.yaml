# Written by `operabench sync` from params.yaml. Do not edit.
render: 2
forge: 4
extract: 3
group: 2
split: 2
validate: 2
audit: 4efbb57c2868b1c8
train: 3
detector-han-visual: 1
weights-han-plain: d569899762ea9b13
score: 2
detector-sdda: 2
report: c018dfd88bcb801b
