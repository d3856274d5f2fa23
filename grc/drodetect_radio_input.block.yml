id: drodetect_radio_input
label: HackRF or Recording
category: '[Drodetect]'
flags: [python]

parameters:
- {id: source, label: Source, dtype: string, default: live}
- {id: sample_rate, label: Sample Rate, dtype: real, default: samp_rate}
- {id: plan, label: Band Plan, dtype: string, default: default}
- id: sample_format
  label: Output
  dtype: enum
  default: ci8
  options: [ci8, cf32]
  option_labels: [8-bit I/Q, Complex]
  option_attributes:
    dtype: [byte, complex]
    vlen: [2, 1]
  hide: part
- {id: device, label: Device, dtype: string, default: hackrf=0, hide: part}
- {id: seed, label: Scene Seed, dtype: int, default: '0', hide: part}
- {id: seconds, label: Scene Length (s), dtype: real, default: '30', hide: part}
- {id: real_time, label: Real Time, dtype: bool, default: 'False', hide: part}

inputs:
- {domain: message, id: scores, optional: true}

outputs:
- {domain: stream, dtype: '${ sample_format.dtype }', vlen: '${ sample_format.vlen }'}
- {domain: message, id: health, optional: true}

templates:
  imports: from gnuradio import drodetect
  make: |-
    drodetect.radio_input(${source}, ${sample_rate}, ${plan}, "${sample_format}", ${device}, ${seed},
        ${seconds}, ${real_time})

documentation: |-
  IQ from a source that a parameter chooses.
  Source: live for a receiver, scene for a simulated fly-by, or the path of a recording. A recording
  at another sample rate is refused. With the same seed and length, a scene is the one that
  Microphone or Recording hears.
  Band Plan, Device and the ports scores and health: as for HackRF Source.
  Real Time: a recording or a scene plays no faster than it happened.

file_format: 1
