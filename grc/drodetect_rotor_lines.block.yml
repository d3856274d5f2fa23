id: drodetect_rotor_lines
label: Rotor Lines
category: '[Drodetect]'
flags: [python]

parameters:
- {id: sample_rate, label: Sample Rate, dtype: real, default: '16000'}
- {id: model, label: Model, dtype: file_open, default: default}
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
  make: drodetect.rotor_lines(${sample_rate}, ${model}, ${channels}, ${channel}, ${array}, ${frames})

documentation: |-
  The default model's front end: spectral lines, harmonic combs and the envelope, on a logarithmic
  frequency axis. A vector holds 3 s, and one comes every 0.5 s.
  Model: default, or a file made from it or by its recipe.
  Frames Output: each frame's lines in turn, for a QT GUI Time Raster Sink of 320 columns. They run
  from 70 Hz, at 48 to the octave.
  Sound of any rate goes in. Give Classifier the same model.
  Channels, Channel, Array: as for Audio Chain. Where channels differ, a window has a vector for each.

file_format: 1
