id: drodetect_averaged_psd
label: Averaged PSD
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
- {id: fft_size, label: FFT Size, dtype: int, default: '4096'}
- {id: hop, label: Hop, dtype: int, default: '2048'}
- {id: bins, label: Bins, dtype: int, default: '256'}
- {id: window_s, label: Window (s), dtype: real, default: '2.0'}

inputs:
- {domain: stream, dtype: '${ sample_format.dtype }', vlen: '${ sample_format.vlen }'}

outputs:
- {domain: stream, dtype: float, vlen: '${ bins }'}

asserts:
- ${ 0 < hop <= fft_size }
- ${ bins > 0 and bins % 2 == 0 and fft_size % bins == 0 }

templates:
  imports: from gnuradio import drodetect
  make: drodetect.averaged_psd(${sample_rate}, ${fft_size}, ${hop}, ${bins}, ${window_s}, "${sample_format}")

documentation: |-
  One Welch power spectral density per window: dB per Hz, lowest frequency first.
  Frames are periodic Hann. Neighbouring FFT bins are averaged as power into Bins values.
  Each vector is tagged with its start (rx_time), end (end_s) and tuning (rx_freq).
  A window starts again at a retune.

file_format: 1
