id: drodetect_mfcc
label: MFCC
category: '[Drodetect]'
flags: [python]

parameters:
- {id: sample_rate, label: Sample Rate, dtype: real, default: '16000'}
- {id: model, label: Model, dtype: file_open, default: mfcc-svm}
- {id: channels, label: Channels, dtype: int, default: '1', hide: part}
- {id: channel, label: Channel, dtype: int, default: '-1', hide: part}
- {id: array, label: Array, dtype: string, default: '', hide: part}
- {id: frames, label: Frames Output, dtype: bool, default: 'False', hide: part}

inputs:
- {domain: stream, dtype: float, vlen: '${ channels }'}

outputs:
- label: features
  domain: stream
  dtype: float
  # The shipped models' lengths stand here, since apps are built before the module can be imported.
  vlen: "${ {'default': 58880, 'mfcc-svm': 38, 'gru-anet': 2440}.get(model) or drodetect.feature_length(model) }"
- {label: frames, domain: stream, dtype: float, hide: '${ not frames }'}

templates:
  imports: from gnuradio import drodetect
  make: drodetect.mfcc(${sample_rate}, ${model}, ${channels}, ${channel}, ${array}, ${frames})

documentation: |-
  The front end of both papers: a vector of mel-frequency cepstral coefficients for each window.
  Model: mfcc-svm (38 values for 2 s), gru-anet (61 frames of 40 for 1 s), or a file of those recipes.
  Frames Output: each frame's coefficients in turn, for a QT GUI Time Raster Sink. Set its columns to
  19 for mfcc-svm, and to 40 for gru-anet, and its update period to 0, or it will skip frames.
  Sound of any rate goes in. Give Classifier the same model.
  Channels, Channel, Array: as for Audio Chain. Where channels differ, a window has a vector for each.

file_format: 1
