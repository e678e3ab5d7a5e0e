# Written by `operabench sync` from params.yaml. Do not edit.
render:
  av: 18.1.1
  opencv-python-headless: 5.1.0.95
  numpy: 2.4.6
  scipy: 1.17.1
forge:
  pillow: 13.0.0
  av: 18.1.1
  opencv-python-headless: 5.1.0.95
  insightface: '2.1'
  numpy: 2.4.6
  onnxruntime: 1.32.0
  pyarrow: 27.0.0
  scipy: 1.17.1
  scikit-image: 0.26.0
  torch: 2.14.1
  torchaudio: 2.11.1
extract:
  pillow: 13.0.0
  av: 18.1.1
  opencv-python-headless: 5.1.0.95
  insightface: '2.1'
  numpy: 2.4.6
  onnxruntime: 1.32.0
  pandas: 3.1.2
  pyarrow: 27.0.0
  scipy: 1.17.1
  scikit-image: 0.26.0
  torch: 2.14.1
  torchaudio: 2.11.1
group:
  numpy: 2.4.6
  pandas: 3.1.2
  pyarrow: 27.0.0
  scipy: 1.17.1
split:
  numpy: 2.4.6
  pandas: 3.1.2
  pyarrow: 27.0.0
validate:
  great-expectations: 1.25.0
  numpy: 2.4.6
  pandas: 3.1.2
  pyarrow: 27.0.0
audit:
  numpy: 2.4.6
  pandas: 3.1.2
  pyarrow: 27.0.0
  scikit-learn: 1.9.1
train-han-visual:
  pillow: 13.0.0
  opencv-python-headless: 5.1.0.95
  numpy: 2.4.6
  pandas: 3.1.2
  pyarrow: 27.0.0
  scipy: 1.17.1
  scikit-learn: 1.9.1
  timm: 1.0.32
  torch: 2.14.1
score-han-visual:
  pillow: 13.0.0
  opencv-python-headless: 5.1.0.95
  numpy: 2.4.6
  onnxruntime: 1.32.0
  pandas: 3.1.2
  pyarrow: 27.0.0
  scipy: 1.17.1
  scikit-learn: 1.9.1
  timm: 1.0.32
  torch: 2.14.1
train-sdda:
  pillow: 13.0.0
  opencv-python-headless: 5.1.0.95
  numpy: 2.4.6
  pandas: 3.1.2
  pyarrow: 27.0.0
  scipy: 1.17.1
  scikit-learn: 1.9.1
  torch: 2.14.1
score-sdda:
  pillow: 13.0.0
  opencv-python-headless: 5.1.0.95
  numpy: 2.4.6
  onnxruntime: 1.32.0
  pandas: 3.1.2
  pyarrow: 27.0.0
  scipy: 1.17.1
  scikit-learn: 1.9.1
  torch: 2.14.1
report:
  matplotlib: 3.11.2
  numpy: 2.4.6
  pandas: 3.1.2
  pyarrow: 27.0.0
  scipy: 1.17.1
  scikit-learn: 1.9.1
