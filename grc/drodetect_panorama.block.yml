id: drodetect_panorama
label: Panorama
category: '[Drodetect]'
flags: [python]

parameters:
- {id: sample_rate, label: IQ Sample Rate, dtype: real, default: samp_rate, hide: part}
- {id: bins, label: Bins, dtype: int, default: '256', hide: part}
- {id: low_hz, label: From (Hz), dtype: real, default: 2400e6}
- {id: high_hz, label: To (Hz), dtype: real, default: 2500e6}
- {id: points, label: Points, dtype: int, default: '400', hide: part}

inputs:
- {domain: stream, dtype: float, vlen: '${ bins }'}

outputs:
- {domain: stream, dtype: float, vlen: '${ points }'}

templates:
  imports: from gnuradio import drodetect
  make: drodetect.panorama(${sample_rate}, ${bins}, ${low_hz}, ${high_hz}, ${points})

documentation: |-
  Lays the spectra of Averaged PSD side by side by their tuning, so that a scan can be shown on one
  frequency axis, in a QT GUI Vector Sink or Time Raster Sink. A point holds the highest of its bins
  when the receiver was last there, and -200 dB before that.

file_format: 1
