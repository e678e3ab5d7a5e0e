# Written by `operabench sync` from params.yaml. Do not edit.
render:
  av: 19.2.0
  opencv-python-headless: 5.1.0.95
  numpy: 2.6.0
  scipy: 1.18.1
forge:
  pillow: 13.1.0
  av: 19.2.0
  opencv-python-headless: 5.1.0.95
  insightface: '2.1'
  numpy: 2.6.0
  onnxruntime: 1.32.0
  pyarrow: 27.0.0
  scipy: 1.18.1
  scikit-image: 0.26.0
  torch: 2.16.0
  torchaudio: 2.11.1
extract:
  pillow: 13.1.0
  av: 19.2.0
  opencv-python-headless: 5.1.0.95
  insightface: '2.1'
  numpy: 2.6.0
  onnxruntime: 1.32.0
  pandas: 3.1.2
  pyarrow: 27.0.0
  scipy: 1.18.1
  scikit-image: 0.26.0
  torch: 2.16.0
  torchaudio: 2.11.1
group:
  numpy: 2.6.0
  pandas: 3.1.2
  pyarrow: 27.0.0
  scipy: 1.18.1
split:
  numpy: 2.6.0
  pandas: 3.1.2
  pyarrow: 27.0.0
validate:
  great-expectations: 1.25.0
  numpy: 2.6.0
  pandas: 3.1.2
  pyarrow: 27.0.0
audit:
  numpy: 2.6.0
  pandas: 3.1.2
  pyarrow: 27.0.0
  scikit-learn: 1.10.0
train-han-visual:
  pillow: 13.1.0
  opencv-python-headless: 5.1.0.95
  numpy: 2.6.0
  pandas: 3.1.2
  pyarrow: 27.0.0
  scipy: 1.18.1
  scikit-learn: 1.10.0
  timm: 1.1.0
  torch: 2.16.0
score-han-visual:
  pillow: 13.1.0
  opencv-python-headless: 5.1.0.95
  numpy: 2.6.0
  onnxruntime: 1.32.0
  pandas: 3.1.2
  pyarrow: 27.0.0
  scipy: 1.18.1
  scikit-learn: 1.10.0
  timm: 1.1.0
  torch: 2.16.0
train-sdda:
  pillow: 13.1.0
  opencv-python-headless: 5.1.0.95
  numpy: 2.6.0
  pandas: 3.1.2
  pyarrow: 27.0.0
  scipy: 1.18.1
  scikit-learn: 1.10.0
  torch: 2.16.0
score-sdda:
  pillow: 13.1.0
  opencv-python-headless: 5.1.0.95
  numpy: 2.6.0
  onnxruntime: 1.32.0
  pandas: 3.1.2
  pyarrow: 27.0.0
  scipy: 1.18.1
  scikit-learn: 1.10.0
  torch: 2.16.0
report:
  matplotlib: 3.11.2
  numpy: 2.6.0
  pandas: 3.1.2
  pyarrow: 27.0.0
  scipy: 1.18.1
  scikit-learn: 1.10.0
