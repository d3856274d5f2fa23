id: drodetect_rf_chain
label: RF Chain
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
- {id: detector, label: Detector, dtype: enum, options: [links], option_labels: [Link signatures]}
- {id: model, label: PSD-SVM, dtype: file_open, default: '', hide: '${ "none" if model else "part" }'}
- {id: site, label: Site File, dtype: file_open, default: '', hide: part}
- {id: identify, label: Read Identities, dtype: bool, default: 'True', hide: part}

inputs:
- {domain: stream, dtype: '${ sample_format.dtype }', vlen: '${ sample_format.vlen }'}

outputs:
- {domain: message, id: scores}
- {domain: message, id: surveys, optional: true}

templates:
  imports: from gnuradio import drodetect
  make: |-
    drodetect.rf_chain(${sample_rate}, "${sample_format}", ${center_hz}, ${model}, ${site},
        identify=${identify})

documentation: |-
  Recognises drone links in IQ at 8 to 100 MS/s, with no training, and gives a window a second.
  Connect scores to Fusion, and to a scanning HackRF Source so that it dwells on suspects.
  Centre: the tuning until an rx_freq tag names it; 0 for unknown.
  PSD-SVM: a site's own model, which adds its score at the tuning that it was trained on.
  Site File: permanent emitters from `drodetect adapt`, which then raise no alarm.
  Read Identities: scores also gives a sighting for each Remote ID or DJI DroneID broadcast.
  surveys gives the measurements behind the windows, as Link Finder does.

file_format: 1
