id: drodetect_audio_input
label: Microphone or Recording
category: '[Drodetect]'
flags: [python]

parameters:
- {id: source, label: Source, dtype: string, default: live}
- {id: sample_rate, label: Sample Rate, dtype: real, default: '16000'}
- {id: channels, label: Channels, dtype: int, default: '4'}
- {id: device, label: Microphone, dtype: string, default: '', hide: part}
- {id: seed, label: Scene Seed, dtype: int, default: '0', hide: part}
- {id: seconds, label: Scene Length (s), dtype: real, default: '30', hide: part}
- {id: real_time, label: Real Time, dtype: bool, default: 'False', hide: part}

outputs:
- {domain: stream, dtype: float, vlen: '${ channels }'}
- {domain: message, id: health, optional: true}

templates:
  imports: from gnuradio import drodetect
  make: |-
    drodetect.audio_input(${source}, ${sample_rate}, ${channels}, ${device}, ${seed}, ${seconds},
        ${real_time})

documentation: |-
  Sound from a source that a parameter chooses.
  Source: live for a microphone, scene for a simulated fly-by, or the path of a recording.
  Any rate is converted, and channels that the source lacks are silent. Of an array, the raw
  microphones come out, with a tag by which Bearing knows their places.
  Microphone: as for Microphone Source. Connect health to Fusion.
  Real Time: a recording or a scene plays no faster than it happened.

file_format: 1
