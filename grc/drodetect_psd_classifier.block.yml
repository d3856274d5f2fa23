id: drodetect_psd_classifier
label: PSD Classifier (SVM)
category: '[Drodetect]'
flags: [python]

parameters:
- {id: model, label: PSD-SVM, dtype: file_open, default: ''}
- {id: sample_rate, label: Sample Rate, dtype: real, default: samp_rate, hide: part}
- {id: center_hz, label: Centre (Hz), dtype: real, default: '0', hide: part}
- {id: bins, label: Bins, dtype: int, default: '256', hide: part}

inputs:
- {domain: stream, dtype: float, vlen: '${ bins }'}

outputs:
- {domain: message, id: scores}

templates:
  imports: from gnuradio import drodetect
  make: drodetect.psd_classifier(${model}, ${sample_rate}, ${center_hz})

documentation: |-
  The Drodetect paper's RF classifier alone: a linear or RBF SVM on the vectors of Averaged PSD,
  blind to the DC spike. Connect scores to Fusion, in place of the RF Chain's.
  PSD-SVM: a file from `drodetect train --recipe psd-svm`. It knows one site and one tuning.
  Sample Rate, Centre: of the IQ, so that a model for another is refused; 0 for unknown.
  Vectors tagged with another tuning are not scored.

file_format: 1
