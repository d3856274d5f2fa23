id: drodetect_iq_file_source
label: IQ File Source
category: '[Drodetect]'
flags: [python]

parameters:
- {id: path, label: File, dtype: file_open}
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

outputs:
- {domain: stream, dtype: '${ sample_format.dtype }', vlen: '${ sample_format.vlen }'}

templates:
  imports: from gnuradio import drodetect
  make: drodetect.iq_file_source(${path}, ${sample_rate}, "${sample_format}")

documentation: |-
  Plays a SigMF recording, an IQ WAV or a raw IQ file once, with its times, tunings and gaps as tags.
  A file that states another sample rate is refused.
  Sample Format is that of the output. 8-bit I/Q is quickest, and needs an 8-bit file.

file_format: 1
