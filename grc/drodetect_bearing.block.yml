id: drodetect_bearing
label: Bearing
category: '[Drodetect]'
flags: [python]

parameters:
- {id: sample_rate, label: Sample Rate, dtype: real, default: '16000'}
- {id: model, label: Model, dtype: file_open, default: default, hide: part}
- {id: channels, label: Channels, dtype: int, default: '4', hide: part}
- {id: array, label: Array, dtype: string, default: auto}

inputs:
- {domain: stream, dtype: float, vlen: '${ channels }'}

outputs:
- {domain: stream, dtype: float, vlen: 2}

templates:
  imports: from gnuradio import drodetect
  make: drodetect.bearing(${sample_rate}, ${model}, ${channels}, ${array})

documentation: |-
  The direction of the sound in each of a model's windows: the azimuth in degrees from +x towards +y,
  and a confidence from 0 to 1. Connect it to the bearing input of a Classifier of the same model.
  Array: respeaker, xvf3800, a CSV file with the columns x,y in metres, or auto for the array that
  the source names in its tags. Without one, auto gives NaN.

file_format: 1
