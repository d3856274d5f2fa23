id: drodetect_audio_chain
label: Audio Chain
category: '[Drodetect]'
flags: [python]

parameters:
- {id: sample_rate, label: Sample Rate, dtype: real, default: '16000'}
- {id: channels, label: Channels, dtype: int, default: '1'}
- {id: model, label: Model, dtype: file_open, default: '', hide: part}
- {id: channel, label: Channel, dtype: int, default: '-1', hide: part}
- {id: array, label: Array, dtype: string, default: '', hide: part}

inputs:
- {domain: stream, dtype: float, vlen: '${ channels }'}

outputs:
- {domain: message, id: scores}

asserts:
- ${ -1 <= channel < channels }

templates:
  imports: from gnuradio import drodetect
  make: drodetect.audio_chain(${sample_rate}, ${channels}, ${model}, ${channel}, ${array})

documentation: |-
  Scores sound for drones: channel choice, resampling, the model's front end, and inference.
  Connect scores to Fusion.
  Model: a file from `drodetect train` or `adapt`; empty for the shipped one.
  Channel: counted from 0; -1 follows a live microphone, and a raw one on a ReSpeaker.
  Array: respeaker, or a CSV file with columns x,y in metres, to add a bearing.

file_format: 1
