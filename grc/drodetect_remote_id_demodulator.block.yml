id: drodetect_remote_id_demodulator
label: Remote ID Demodulator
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

inputs:
- {domain: stream, dtype: '${ sample_format.dtype }', vlen: '${ sample_format.vlen }'}

outputs:
- {domain: message, id: frames}

templates:
  imports: from gnuradio import drodetect
  make: drodetect.remote_id_demodulator(${sample_rate}, "${sample_format}", ${center_hz})

documentation: |-
  Demodulates Wi-Fi at 6 Mb/s OFDM and 1 or 2 Mb/s DSSS, anywhere in the view, and Bluetooth
  legacy advertisements. A frame with a good checksum that may be a drone's goes out as a PDU.
  All others are dropped here. Connect frames to Remote ID Decoder.
  Centre: the tuning until an rx_freq tag names it; 0 for unknown.

file_format: 1
