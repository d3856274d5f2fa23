id: drodetect_audio_chain
label: Audio Chain
category: '[Drodetect]'
flags: [python]

parameters:
- {id: sample_rate, label: Sample Rate, dtype: real, default: '16000'}
- {id: channels, label: Channels, dtype: int, default: '1'}
- {id: model, label: Model, dtype: file_open, default: default}
- {id: channel, label: Channel, dtype: int, default: '-1', hide: part}
- {id: array, label: Array, dtype: string, default: '', hide: part}
- {id: false_alarms_a_day, label: False Alarms a Day, dtype: real, default: '0', hide: part}

inputs:
- {domain: stream, dtype: float, vlen: '${ channels }'}

outputs:
- {domain: message, id: scores}

asserts:
- ${ -1 <= channel < channels }

templates:
  imports: from gnuradio import drodetect
  make: |-
    drodetect.audio_chain(${sample_rate}, ${channels}, ${model}, ${channel}, ${array},
        ${false_alarms_a_day})

documentation: |-
  Scores sound for drones. Inside are the model's front end (Rotor Lines or MFCC), Bearing and
  Classifier. Connect scores to Fusion.
  Model: default, mfcc-svm, gru-anet, or a file from `drodetect train` or `adapt`.
  Channel: counted from 0; with -1, every microphone is listened to.
  Array: adds a bearing, and names the channels that are microphones. One of respeaker, xvf3800, a CSV
  file with the columns x,y in metres, or auto for the array that the source names in its tags.
  False Alarms a Day: moves the threshold, for a model that has measured rates; 0 leaves it.

file_format: 1
