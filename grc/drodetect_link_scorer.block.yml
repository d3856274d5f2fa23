id: drodetect_link_scorer
label: Link Scorer
category: '[Drodetect]'
flags: [python]

parameters:
- {id: model, label: PSD-SVM, dtype: file_open, default: '', hide: part}
- {id: site, label: Site File, dtype: file_open, default: '', hide: part}
- {id: decoders, label: Decoders, dtype: int, default: '0', hide: part}

inputs:
- {domain: message, id: in}

outputs:
- {domain: message, id: scores}

templates:
  imports: from gnuradio import drodetect
  make: drodetect.link_scorer(${model}, ${site}, ${decoders})

documentation: |-
  The RF Chain's second half. It recognises links in Link Finder's surveys, holds each until
  its frequency is revisited, and gives a window a second. Connect scores to Fusion.
  PSD-SVM: scores the surveys' spectra; set Link Finder's PSD Window to the model's.
  Site File: permanent emitters from `drodetect adapt`, which then raise no alarm.
  Decoders: how many decoders also send to in. Their sightings pass on to scores.

file_format: 1
