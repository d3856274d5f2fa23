id: drodetect_classifier
label: Classifier (SVM, GRU-ANet, CNN)
category: '[Drodetect]'
flags: [python]

parameters:
- {id: model, label: Model, dtype: file_open, default: mfcc-svm}
- {id: bearing, label: Bearing Input, dtype: bool, default: 'False', hide: part}
- {id: false_alarms_a_day, label: False Alarms a Day, dtype: real, default: '0', hide: part}

inputs:
- label: features
  domain: stream
  dtype: float
  vlen: "${ {'default': 58880, 'mfcc-svm': 38, 'gru-anet': 2440}.get(model) or drodetect.feature_length(model) }"
- {label: bearing, domain: stream, dtype: float, vlen: 2, hide: '${ not bearing }'}

outputs:
- {domain: message, id: scores}

templates:
  imports: from gnuradio import drodetect
  make: drodetect.classifier(${model}, ${bearing}, ${false_alarms_a_day})

documentation: |-
  Runs an acoustic model on the vectors of MFCC or Rotor Lines, and gives a window for each.
  Connect scores to Fusion.
  Model: mfcc-svm (the Drodetect paper's SVM), gru-anet, default, or a file from `drodetect train`.
  Bearing Input: takes the output of Bearing, and adds it to each window.
  False Alarms a Day: moves the threshold, for a model that has measured rates; 0 leaves it.

file_format: 1
