id: drodetect_link_finder
label: Link Finder
category: '[Drodetect]'
flags: [python]

parameters:
- {id: sample_rate, label: Sample Rate, dtype: real, default: samp_rate}
- id: sample_format
  label: Sample Format
  dtype: enum
  default: cf32
  options: [cf32, ci8]
  option_labels: [Complex, 8-bit I/Q]
  option_attributes:
    dtype: [complex, byte]
    vlen: [1, 2]
  hide: part
- {id: center_hz, label: Centre (Hz), dtype: real, default: '0', hide: part}
- {id: psd_window_s, label: PSD Window (s), dtype: real, default: '0', hide: part}

inputs:
- {domain: stream, dtype: '${ sample_format.dtype }', vlen: '${ sample_format.vlen }'}

outputs:
- {domain: message, id: surveys}
- {domain: message, id: bursts, optional: true}

templates:
  imports: from gnuradio import drodetect
  make: drodetect.link_finder(${sample_rate}, "${sample_format}", ${center_hz}, ${psd_window_s})

documentation: |-
  The RF Chain's first half, in C++. Every 24 ms it publishes a survey of narrow bursts,
  15 kHz OFDM, DroneID and analog video. Connect surveys to Link Scorer.
  bursts gives the IQ of each DroneID burst, for DroneID Decoder.
  It follows the tags rx_time, rx_freq and gap.
  PSD Window: if positive, the surveys also carry what Averaged PSD would give.

file_format: 1
