id: drodetect_audio_file_source
label: Audio File Source
category: '[Drodetect]'
flags: [python]

parameters:
- {id: path, label: File, dtype: file_open}
- {id: sample_rate, label: Sample Rate, dtype: real, default: '16000'}
- {id: channels, label: Channels, dtype: int, default: '1'}

outputs:
- {domain: stream, dtype: float, vlen: '${ channels }'}

templates:
  imports: from gnuradio import drodetect
  make: drodetect.audio_file_source(${path}, ${sample_rate}, ${channels})

documentation: |-
  Plays a WAV, RF64, FLAC, Ogg or MP3 file once, as fast as it is taken. An item is one frame.
  A file whose rate or channel count differs from the settings is refused, with its own figures.

file_format: 1
